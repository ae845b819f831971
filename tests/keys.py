"""Real signing keys and a real encrypting filter, set up in a repository as a user would."""

import re
import subprocess

from harness import git, write_files
from programs import program

CIPHER = """\
import os, sys

data = sys.stdin.buffer.read()
if sys.argv[1] == "clean":
    salt = os.urandom(8)
    data = (salt + bytes(byte ^ salt[0] ^ 0x55 for byte in data)).hex().encode() + b"\\n"
else:
    data = bytes.fromhex(data.decode())
    data = bytes(byte ^ data[0] ^ 0x55 for byte in data[8:])
sys.stdout.buffer.write(data)
"""
CRYPT = {"tools/cipher.py": CIPHER, ".gitattributes": "vault/** filter=crypt\n"}
WHO = "Ada <ada@example.com>"


def run(name, *arguments, stdin=""):
    argv = [program(name), *map(str, arguments)]
    done = subprocess.run(argv, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def configure(folder, settings):
    for key, value in settings.items():
        git(folder, "config", key, str(value))


def encrypt(folder):
    """Defines the filter that `CRYPT` names. Like many, it salts its output."""
    ways = ("clean", "smudge")
    configure(folder, {f"filter.crypt.{way}": f"python tools/cipher.py {way}" for way in ways})


def sign_with_ssh(folder, key, passphrase=""):
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", key)
    signers = key.with_name("signers")
    signers.write_text("ada@example.com " + key.with_suffix(".pub").read_text())
    _sign(folder, "ssh", {"user.signingKey": key, "gpg.ssh.allowedSignersFile": signers})


def sign_with_gpg(folder, passphrase=""):
    """With no user.signingKey, so that git finds the key by the committer's name."""
    quietly = ("--batch", "--pinentry-mode=loopback", "--passphrase", passphrase)
    try:
        run("gpg", *quietly, "--quick-generate-key", WHO, "ed25519")
    finally:
        run("gpgconf", "--kill", "all")
    _sign(folder, "openpgp", {})


def sign_with_x509(folder, home):
    facts = (
        "Key-Type: RSA\nKey-Length: 2048\nKey-Usage: sign, cert\nSerial: random\n"
        "Name-DN: CN=Ada\nName-Email: ada@example.com\n"
    )
    write_files(home, {"gpgsm.conf": "disable-crl-checks\ndisable-dirmngr\n", "facts": facts})
    quietly = ("--batch", "--pinentry-mode=loopback", "--passphrase-fd=0", "--armor")
    run("gpgsm", "--import", stdin=run("gpgsm", *quietly, "--gen-key", home / "facts", stdin="\n"))
    digest = re.search(r"fpr:+(\w+)", run("gpgsm", "--list-keys", "--with-colons"))[1]
    write_files(home, {"trustlist.txt": f"{digest} S relax\n"})
    run("gpgconf", "--kill", "all")
    _sign(folder, "x509", {"user.signingKey": digest})


def _sign(folder, kind, settings):
    who = {"user.name": "Ada", "user.email": "ada@example.com"}
    configure(folder, {"commit.gpgSign": "true", "gpg.format": kind, **who, **settings})


def signatures(folder, commits):
    """A letter for each commit: G for a good signature, and N for none."""
    return "".join(git(folder, "log", "--format=%G?", commits).split())


def every_object(folder):
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
