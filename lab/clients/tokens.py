"""The lab's token server: OAuth with signed tokens, and stand-ins for the logins of AWS and Google.

AWS signatures are checked by botocore's signer, which is given its keys and so looks for none.
"""

import json
import secrets
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from base64 import b64decode, urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from botocore.auth import SigV4Auth, SigV4QueryAuth  # type: ignore[import-untyped]
from botocore.awsrequest import AWSRequest  # type: ignore[import-untyped]
from botocore.credentials import Credentials  # type: ignore[import-untyped]

DIRECTORY, PORT = Path(sys.argv[1]), int(sys.argv[2])
SIGNING_KEY = str(DIRECTORY / "tokens.key")
# Short, so that a test sees them expire.
LIFE_SECONDS = 15
REGION = "eu-west-1"
WEB_IDENTITY = "lab-web-identity"
GOOGLE_IDENTITY = "lab-google-identity"

Answer = tuple[int, str]


@dataclass
class AwsUser:
    # For a role, a slash and the session's name follow. Both are part of the principal, as they are for MSK.
    name: str
    secret: str
    session_token: str | None = None
    expires: float = float("inf")


AWS_USERS = {"LABKEY": AwsUser("aws-user", "lab/aws+secret")}


def encode(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")


def openssl(*arguments: str, text: str = "") -> bytes:
    return subprocess.run(["openssl", *arguments], input=text.encode(), capture_output=True, check=True).stdout


def public_keys() -> Answer:
    modulus = bytes.fromhex(openssl("rsa", "-in", SIGNING_KEY, "-noout", "-modulus").decode().split("=")[1])
    return 200, json.dumps({"keys": [{"kty": "RSA", "kid": "lab", "use": "sig", "e": "AQAB", "n": encode(modulus)}]})


def decode(text: str) -> bytes:
    return urlsafe_b64decode(text + "==")


def is_vouched_for(client: str, assertion: str, url: str) -> bool:
    """By the lab's RSA key, or by a service account's token for this server, which is taken on trust."""
    text, _, signature = assertion.rpartition(".")
    claims = json.loads(decode(text.partition(".")[2]))
    if claims["sub"].startswith("system:serviceaccount:"):
        return bool(claims["aud"] == ["lab-tokens"])
    with tempfile.NamedTemporaryFile() as file:
        file.write(decode(signature))
        file.flush()
        check = ["openssl", "dgst", "-sha256", "-prverify", str(DIRECTORY / "rsa.key"), "-signature", file.name]
        is_signed = subprocess.run(check, input=text.encode(), capture_output=True, check=False).returncode == 0
    is_for_us = claims["aud"].partition(":")[2] == url.partition(":")[2]
    return is_signed and is_for_us and claims["iss"] == claims["sub"] == client and claims["exp"] > time.time()


def oauth_token(authorization: str, form: dict[str, str], url: str) -> Answer:
    client, _, secret = b64decode(authorization.removeprefix("Basic ")).decode().partition(":")
    if form.get("client_assertion_type") == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer":
        client = form["client_id"]
        if not is_vouched_for(client, form["client_assertion"], url):
            return 401, json.dumps({"error": "invalid_client", "error_description": "the assertion is wrong"})
    elif secret != f"{client}-secret" or form.get("grant_type") != "client_credentials":
        return 401, json.dumps({"error": "invalid_client", "error_description": "the secret is wrong"})
    if form.get("scope") != "kafka read":
        return 400, json.dumps({"error": "invalid_scope"})
    now = int(time.time())
    claims = {
        "iss": "lab",
        "aud": form.get("audience", "kafka"),
        "sub": client,
        "scope": form["scope"],
        "iat": now,
        "exp": now + LIFE_SECONDS,
    }
    text = ".".join(encode(json.dumps(part).encode()) for part in [{"alg": "RS256", "kid": "lab"}, claims])
    token = f"{text}.{encode(openssl('dgst', '-sha256', '-sign', SIGNING_KEY, text=text))}"
    return 200, json.dumps({"access_token": token, "token_type": "Bearer", "expires_in": LIFE_SECONDS})


def signer_of(url: str, service: str) -> AwsUser | None:
    query = dict(parse_qsl(urlsplit(url).query))
    signature, key = query.pop("X-Amz-Signature"), query["X-Amz-Credential"].split("/")[0]
    query.pop("User-Agent", None)
    user = AWS_USERS.get(key)
    if not user or user.expires < time.time() or user.session_token != query.get("X-Amz-Security-Token"):
        return None
    request = AWSRequest("GET", url.partition("?")[0], params=query)
    request.context["timestamp"] = query["X-Amz-Date"]
    signer = SigV4QueryAuth(Credentials(key, user.secret), service, REGION)
    expected = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    return user if signature == expected else None


def caller_of(url: str, headers: Message, body: bytes) -> AwsUser | None:
    """For a request to STS that is signed in its headers."""
    given = dict(part.strip().split("=", 1) for part in headers["Authorization"].partition(" ")[2].split(","))
    key = given["Credential"].split("/")[0]
    user = AWS_USERS.get(key)
    if not user or user.expires < time.time() or user.session_token != headers["X-Amz-Security-Token"]:
        return None
    request = AWSRequest("POST", url, {name: headers[name] for name in given["SignedHeaders"].split(";")}, body)
    request.context["timestamp"] = headers["X-Amz-Date"]
    signer = SigV4Auth(Credentials(key, user.secret), "sts", REGION)
    expected = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    return user if given["Signature"] == expected else None


def google_user(token: str) -> Answer:
    header, claims, access_token = (decode(part).decode() for part in token.split("."))
    account = json.loads(claims)["sub"]
    is_valid = json.loads(header)["alg"] == "GOOG_OAUTH2_TOKEN" and access_token == f"token of {account}"
    return (200, account.partition("@")[0]) if is_valid else (403, "")


def google_token(account: str) -> Answer:
    if account.startswith("denied@"):
        return 403, json.dumps({"error": {"message": "Permission 'iam.serviceAccounts.getAccessToken' denied"}})
    return 200, json.dumps({"accessToken": f"token of {account}"})


def msk_user(token: str) -> Answer:
    url = decode(token).decode()
    is_for_msk = url.startswith(f"https://kafka.{REGION}.amazonaws.com/?Action=kafka-cluster%3AConnect&")
    user = signer_of(url, "kafka-cluster") if is_for_msk else None
    return (200, user.name) if user else (403, "")


def temporary_keys(role: str, session: str, token_field: str) -> dict[str, str]:
    key = secrets.token_hex(8)
    name = f"{role.rpartition('/')[2]}/{session}"
    user = AwsUser(name, secrets.token_hex(16), f"{key}/+=", time.time() + LIFE_SECONDS)
    AWS_USERS[key] = user
    expiration = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(user.expires))
    return {"AccessKeyId": key, "SecretAccessKey": user.secret, token_field: f"{key}/+=", "Expiration": expiration}


def assume_role(is_signed: bool, fields: dict[str, str]) -> Answer:
    if not (is_signed or fields.get("WebIdentityToken", "").strip() == WEB_IDENTITY):
        return 403, "<ErrorResponse><Error><Code>SignatureDoesNotMatch</Code></Error></ErrorResponse>"
    issued = temporary_keys(fields["RoleArn"], fields["RoleSessionName"], "SessionToken")
    keys = "".join(f"<{name}>{text}</{name}>" for name, text in issued.items())
    action = fields["Action"]
    return (
        200,
        f"<{action}Response><{action}Result><Credentials>{keys}</Credentials></{action}Result></{action}Response>",
    )


class Handler(BaseHTTPRequestHandler):
    def answer(self) -> Answer:
        target, authorization = urlsplit(self.path), self.headers.get("Authorization", "")
        url, body = (
            f"http://{self.headers['Host']}{self.path}",
            self.rfile.read(int(self.headers.get("Content-Length", 0))),
        )
        fields = dict(parse_qsl(target.query or body.decode()))
        match target.path.split("/")[1:]:
            case ["keys"]:
                return public_keys()
            case ["token"]:
                return oauth_token(authorization, fields, url)
            case ["msk", token]:
                return google_user(token) if "." in token else msk_user(token)
            case ["computeMetadata", *_, "token"] if self.headers["Metadata-Flavor"] == "Google":
                return 200, json.dumps({"access_token": GOOGLE_IDENTITY, "expires_in": LIFE_SECONDS})
            case ["v1", "projects", "-", "serviceAccounts", call] if authorization == f"Bearer {GOOGLE_IDENTITY}":
                return google_token(call.removesuffix(":generateAccessToken"))
            case ["pod-identity"] if authorization == WEB_IDENTITY:
                return 200, json.dumps(temporary_keys("pod-identity", secrets.token_hex(8), "Token"))
            case [""]:
                return assume_role(bool(authorization and caller_of(url, self.headers, body)), fields)
        return 404, "This page is not for tenants to read."

    def do_GET(self) -> None:
        status, text = self.answer()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.send_header("Content-Type", "application/json" if text.startswith("{") else "text/xml")
        self.end_headers()
        self.wfile.write(text.encode())

    do_POST = do_GET


def main() -> None:
    """HTTPS on the port, and HTTP on the next."""
    secure, tls = ThreadingHTTPServer(("", PORT), Handler), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(DIRECTORY / "server.pem")
    secure.socket = tls.wrap_socket(secure.socket, server_side=True)
    threading.Thread(target=secure.serve_forever, daemon=True).start()
    ThreadingHTTPServer(("", PORT + 1), Handler).serve_forever()


if __name__ == "__main__":
    main()
