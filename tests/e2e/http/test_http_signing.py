"""AWS signatures and JSON Web Tokens, checked by botocore and PyJWT."""

from urllib.parse import parse_qsl, quote, unquote

import jwt
import pytest
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from harness import Target

pytest_plugins = ["harness.http_support"]


def expected_signature(request, service):
    """What a server computes from the request as it came."""
    names = request.headers["authorization"].split("SignedHeaders=")[1].split(",")[0].split(";")
    path = quote(unquote(request.path)) if service == "s3" else request.path
    copy = AWSRequest(request.method, f"http://{request.headers['host']}{path}",
                      {name: request.headers[name] for name in names}, request.body,
                      parse_qsl(request.target.partition("?")[2], keep_blank_values=True))
    copy.context["timestamp"] = request.headers["x-amz-date"]
    signer = (S3SigV4Auth if service == "s3" else SigV4Auth)(
        Credentials("AKID", "s3cret/+"), service, "eu-west-1")
    signature = signer.signature(signer.string_to_sign(copy, signer.canonical_request(copy)), copy)
    return (f"AWS4-HMAC-SHA256 Credential={signer.scope(copy)}, "
            f"SignedHeaders={signer.signed_headers(copy.headers)}, Signature={signature}")


@pytest.mark.parametrize("service", ["execute-api", "s3"])
def test_aws_signatures_agree_with_botocore(play, target, service):
    with Target("127.0.0.2") as other:
        target.route("/v1/away", status=307, headers={"Location": other.url})
        play(f"""
            local auth = {{ type = "aws", access_key = "AKID", secret_key = "s3cret/+",
                            region = "eu-west-1", service = "{service}" }}
            u.headers.Authorization = "replaced"
            u:get("/", {{ auth = auth }})
            u:get("/a b/é/./c//d:e/?z=1&a-b=2&a=%2f&a=+&flag", {{ auth = auth }})
            auth.session_token = "temporary"
            u:post("/json", {{ auth = auth, json = {{ a = 1 }}, headers = {{ X = " a   b " }} }})
            u:put("{target.url}/large", {{ auth = auth, body = ("x"):rep(100000) }})
            u:batch {{ {{ "POST", "/m", auth = auth, multipart = {{ a = ("y"):rep(50000) }} }} }}
            u:get("/away", {{ auth = auth, headers = {{ Host = "api.test" }} }})
            auth.region = nil
            assert(select(2, pcall(u.get, u, "/", {{ auth = auth }})):find(":%d+: .*needs region"))
        """, target.url + "/v1")
    assert target.count == 6
    for request in target.requests:
        assert request.headers["authorization"] == expected_signature(request, service)
    assert "content-type;host;x;" in target.requests[2].headers["authorization"]
    assert target.requests[2].headers["x-amz-security-token"] == "temporary"
    assert not {"authorization", "x-amz-security-token"} & set(other.requests[0].headers)


def test_tokens_are_accepted_by_pyjwt(play_auto, target):
    keys = {"RS256": rsa.generate_private_key(65537, 2048),
            "ES256": ec.generate_private_key(ec.SECP256R1()),
            "ES384": ec.generate_private_key(ec.SECP384R1()),
            "ES512": ec.generate_private_key(ec.SECP521R1())}
    files = {name: key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8,
                                     serialization.NoEncryption()) for name, key in keys.items()}
    play_auto("""
        local keys = { RS256 = throng.file("RS256"), ES256 = throng.file("ES256"), HS512 = "secret",
                       ES384 = throng.file("ES384"), ES512 = throng.file("ES512") }
        local claims = { sub = "Zoë", exp = 4102444800 }
        u:post("/HS256", { body = throng.jwt(claims, "secret") })
        for name, key in pairs(keys) do
          local tokens = {}
          -- One ECDSA signature in 128 has an integer with a leading zero.
          for i = 1, name == "ES256" and 500 or 4 do
            tokens[i] = throng.jwt(claims, key, name, { kid = "k1" })
          end
          u:post("/" .. name, { body = table.concat(tokens, " ") })
        end
        for name, key in pairs { none = "x", RS256 = keys.ES256, ES256 = keys.ES384,
                                 ES384 = "junk", HS256 = keys.RS256 } do
          assert(select(2, pcall(throng.jwt, claims, key, name)):find(":%d+: throng.jwt: "))
        end
    """, target.url, files=files)
    assert target.count == 6
    for request in target.requests:
        name = request.path[1:]
        key = keys[name].public_key() if name in keys else "secret"
        for token in request.body.decode().split():
            assert jwt.decode(token, key, [name]) == {"sub": "Zoë", "exp": 4102444800}
    assert jwt.get_unverified_header(token) == {"alg": name, "typ": "JWT", "kid": "k1"}
