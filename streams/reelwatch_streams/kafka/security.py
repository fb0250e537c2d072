"""TLS and SASL, in the words of aiokafka and of Faust, and what a failure to connect means."""

import ssl
from functools import cache
from typing import Any

from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import KafkaError, SaslAuthenticationFailed, UnsupportedSaslMechanismError
from aiokafka.protocol.metadata import MetadataRequest

from reelwatch.model.errors import ReelwatchError
from reelwatch_streams.settings import KafkaSettings, Tls

PROBE_SECONDS = 10


def connection_options(settings: KafkaSettings) -> dict[str, Any]:
    protocol = "SSL" if settings.tls else "PLAINTEXT"
    options = {"security_protocol": protocol, "ssl_context": _context(settings.tls) if settings.tls else None}
    if sasl := settings.sasl:
        return options | {
            "security_protocol": f"SASL_{protocol}",
            "sasl_mechanism": sasl.mechanism,
            "sasl_plain_username": sasl.username,
            "sasl_plain_password": sasl.password,
        }
    return options


def faust_credentials(settings: KafkaSettings) -> Any:
    import faust

    context = _context(settings.tls) if settings.tls else None
    if sasl := settings.sasl:
        return faust.SASLCredentials(
            username=sasl.username, password=sasl.password, mechanism=sasl.mechanism, ssl_context=context
        )
    return faust.SSLCredentials(context) if context else None


@cache
def _context(tls: Tls) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=tls.ca)
    except OSError as error:
        raise ReelwatchError(f"cannot read certificates in PEM format from {tls.ca}") from error
    context.check_hostname = tls.check_hostname
    if tls.certificate:
        try:
            context.load_cert_chain(tls.certificate, tls.key, tls.key_password)  # never None, which would prompt
        except OSError as error:
            raise ReelwatchError(
                f"cannot load the client certificate {tls.certificate}: "
                "it needs its own key, both in PEM format, and the key's password if it has one"
            ) from error
    return context


async def why_unreachable(settings: KafkaSettings) -> str:
    """aiokafka raises one error for every failure to connect, so this connects again to learn the cause."""
    causes = [await _cause(settings, host, port) for host, port, _ in collect_hosts(settings.brokers, randomize=False)]
    told = "; ".join(dict.fromkeys(filter(None, causes)))
    return f"cannot reach Kafka at {','.join(settings.brokers)}{told and ': '}{told}"


async def _cause(settings: KafkaSettings, host: str, port: int) -> str | None:
    try:
        link = await create_conn(host, port, request_timeout_ms=PROBE_SECONDS * 1000, **connection_options(settings))
        try:
            await link.send(MetadataRequest([]))
        finally:
            link.close()
    except ssl.SSLCertVerificationError as error:
        return f"its certificate is not trusted ({error.verify_message.rstrip('.')}); check the address and --tls-ca"
    except SaslAuthenticationFailed:
        return "it refused the SASL user name or password"
    except UnsupportedSaslMechanismError:
        return "it does not offer this --sasl-mechanism"
    except (ssl.SSLError, ConnectionResetError, KafkaError):
        return f"it ended the connection; {_suspects(settings)}"
    except TimeoutError:
        return "it gave no answer"
    except OSError:
        pass
    return None


def _suspects(settings: KafkaSettings) -> str:
    if not settings.tls:
        return "check whether this port needs --tls, and whether it uses SASL"
    certificate = "trusts the client certificate" if settings.tls.certificate else "needs a client certificate"
    return f"check that this port uses TLS, whether it {certificate}, and whether it uses SASL"
