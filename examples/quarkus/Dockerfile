FROM docker.io/library/maven:3.9-eclipse-temurin-17 AS build
WORKDIR /source
COPY pom.xml .
COPY src src
RUN mvn --batch-mode package

FROM docker.io/library/eclipse-temurin:17-jre
WORKDIR /app
COPY --from=build /source/target/quarkus-app .
USER 65532:65532
ENTRYPOINT ["java", "-jar", "quarkus-run.jar"]
