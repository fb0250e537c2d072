"""The options for TLS and SASL. No password is an option, as other users can see a command's arguments."""

import os
from pathlib import Path
from typing import Any

import click

from reelwatch_streams.settings import Sasl, Tls

_FILE = {"type": click.Path(exists=True, dir_okay=False, path_type=Path), "metavar": "FILE"}
_MECHANISMS = click.Choice(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], case_sensitive=False)

OPTIONS: dict[str, dict[str, Any]] = {
    "--tls/--no-tls": {"default": None, "help": "Encrypt. It is on by default with a certificate, a CA or SASL."},
    "--tls-ca": {**_FILE, "help": "Trust these certificates (PEM) in place of the system's."},
    "--tls-cert": {**_FILE, "help": "The client certificate (PEM)."},
    "--tls-key": {**_FILE, "help": "Its key (PEM), unless the certificate's file holds it."},
    "--tls-key-password-file": {**_FILE, "help": "Holds the key's password. Or set REELWATCH_TLS_KEY_PASSWORD."},
    "--tls-check-hostname/--no-tls-check-hostname": {"default": True, "help": "Match brokers' names to certificates."},
    "--sasl-mechanism": {"type": _MECHANISMS, "help": "Log in with SASL."},
    "--sasl-username": {"metavar": "NAME", "help": "The SASL user."},
    "--sasl-password-file": {**_FILE, "help": "Holds the SASL password. Or set REELWATCH_SASL_PASSWORD."},
}


def take_security(values: dict[str, Any]) -> tuple[Tls | None, Sasl | None]:
    """Remove the values of `OPTIONS` from a command's, and return what they mean."""
    mechanism, username = values.pop("sasl_mechanism"), values.pop("sasl_username")
    password = _password("REELWATCH_SASL_PASSWORD", values.pop("sasl_password_file"))
    if any(login := (mechanism, username, password)) and not all(login):
        raise click.UsageError(
            "SASL needs --sasl-mechanism, --sasl-username, and REELWATCH_SASL_PASSWORD or --sasl-password-file"
        )
    sasl = Sasl(*login) if mechanism else None

    encrypt, ca, certificate, key = (values.pop(name) for name in ("tls", "tls_ca", "tls_cert", "tls_key"))
    key_password = _password("REELWATCH_TLS_KEY_PASSWORD", values.pop("tls_key_password_file"))
    tls = Tls(ca, certificate, key, key_password, values.pop("tls_check_hostname"))
    if key and not certificate:
        raise click.UsageError("--tls-key needs --tls-cert")
    if encrypt is None:
        encrypt = bool(sasl) or tls != Tls()
    elif not encrypt and (ca or certificate):
        raise click.UsageError("--no-tls cannot go with --tls-ca or --tls-cert")
    return tls if encrypt else None, sasl


def _password(variable: str, file: Path | None) -> str:
    """Takes the variable out of the environment, so that no child process inherits it."""
    password = os.environ.pop(variable, "")
    try:
        return file.read_text("utf-8-sig").rstrip("\n") if file else password
    except UnicodeError:
        raise click.UsageError(f"{file} is not UTF-8 text") from None
