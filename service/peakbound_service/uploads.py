"""Turning what a client uploads into a checked network."""

import os
import tempfile
from pathlib import Path, PureWindowsPath

from peakbound_api.network_messages import network_from_message
from peakbound_api.v1 import network_pb2, service_pb2
from peakbound_engine.errors import InvalidNetworkError
from peakbound_engine.formats.reading import read_network
from peakbound_engine.network import Network
from peakbound_engine.network.variable import quoted

LONGEST_FILE_NAME_BYTES = 200


def network_from_request(request: service_pb2.StoreNetworkRequest) -> Network:
    if request.HasField("definition"):
        return network_from_message(request.definition)
    if request.HasField("file"):
        return _network_from_file(request.file)
    raise InvalidNetworkError("The request holds no network. Set `definition` or `file`.")


def _network_from_file(file: network_pb2.NetworkFile) -> Network:
    name = PureWindowsPath(file.file_name).name  # Drops the folders of either kind of path.
    if name in ("", "..") or not name.isprintable() or len(name.encode()) > LONGEST_FILE_NAME_BYTES:
        raise InvalidNetworkError(
            f"`file_name` must be a short name such as 'alarm.bif'; got {quoted(file.file_name)}."
        )
    with tempfile.TemporaryDirectory(prefix="peakbound-") as folder:
        path = Path(folder, name)
        path.write_bytes(file.content)
        try:
            return read_network(path)
        except InvalidNetworkError as error:
            raise InvalidNetworkError(str(error).replace(folder + os.sep, "")) from None
