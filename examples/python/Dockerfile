FROM docker.io/library/python:3.12-slim
WORKDIR /app
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt
COPY orders.py .
USER 65532:65532
ENTRYPOINT ["python", "orders.py"]
