"""What both ends of a connection agree on, beyond the messages."""

import ipaddress

EXAMPLE_PREFIX = "example:"
STORED_PREFIX = "networks/"
DEFAULT_ADDRESS = "127.0.0.1:50051"
LARGEST_MESSAGE_BYTES = 512 * 2**20


def is_loopback(address: str) -> bool:
    """Whether HOST:PORT is on this machine. Other names are never looked up."""
    host = address.rpartition(":")[0].removeprefix("[").removesuffix("]")
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
