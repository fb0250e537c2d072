"""A real broker with TLS, SASL and its authorizer on. Its plaintext port is the administrator's."""

import asyncio
from contextlib import contextmanager

import trustme
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.protocol.admin import CreateAclsRequest
from cryptography.hazmat.primitives import serialization

from tools.broker import HOST, Broker

PASSWORD = "s3cret pass"
_OPERATIONS = {"Read": 3, "Write": 4, "Describe": 8, "DescribeConfigs": 10}
_RESOURCES = {"topic": 2, "group": 3}
_LITERAL = _ALLOW = 3


@contextmanager
def secured_broker(folder):
    """The SSL port wants a client certificate. `admin` may do anything, and `limited` what it is granted.

    It has Kafka's own defaults for creating topics and for the least session timeout.
    """
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().issue_cert("stranger").private_key_and_cert_chain_pem.write_to_path(folder / "stranger.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    _write(authority.issue_cert(HOST), folder / "broker", serialization.NoEncryption())
    client = authority.issue_cert("client", common_name="admin")
    _write(client, folder / "client", serialization.BestAvailableEncryption(PASSWORD.encode()))
    (folder / "keystore.pem").write_bytes((folder / "broker.key").read_bytes() + (folder / "broker.pem").read_bytes())
    (folder / "password").write_bytes(b"\xef\xbb\xbf" + PASSWORD.encode() + b"\r\n")  # as Notepad saves it

    modules = "org.apache.kafka.common.security"
    plain = f'{modules}.plain.PlainLoginModule required user_admin="{PASSWORD}" user_limited="{PASSWORD}";'
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(folder / "keystore.pem"),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(folder / "ca.pem"),
        "ssl.principal.mapping.rules": "RULE:^.*CN=([a-z]+).*$/$1/",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.sasl_plaintext.sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_plaintext.plain.sasl.jaas.config": plain,
        "listener.name.sasl_ssl.plain.sasl.jaas.config": plain,
        "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": f"{modules}.scram.ScramLoginModule required;",
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": f"{modules}.scram.ScramLoginModule required;",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "auto.create.topics.enable": "true",
        "group.min.session.timeout.ms": "6000",
        "super.users": "User:ANONYMOUS;User:admin",
    }
    users = [f"SCRAM-SHA-256=[name=admin,password={PASSWORD}]", f"SCRAM-SHA-512=[name=limited,password={PASSWORD}]"]
    with Broker(
        folder,
        properties=properties,
        listeners=["SSL", "SASL_SSL", "SASL_PLAINTEXT"],
        format_arguments=[f"--add-scram={user}" for user in users],
    ) as broker:
        yield broker


def _write(leaf, stem, encryption):
    leaf.cert_chain_pems[0].write_to_path(stem.with_suffix(".pem"))
    key = serialization.load_pem_private_key(leaf.private_key_pem.bytes(), None)
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption)
    stem.with_suffix(".key").write_bytes(pem)


def grant(broker, kind, name, operations):
    async def run():
        admin = AIOKafkaAdminClient(bootstrap_servers=broker.address)
        await admin.start()
        try:
            for operation in operations:
                acl = _RESOURCES[kind], name, _LITERAL, "User:limited", "*", _OPERATIONS[operation], _ALLOW
                assert (await admin._send_request(CreateAclsRequest(*acl))).creation_responses[0][0] == 0
        finally:
            await admin.close()

    asyncio.run(run())
