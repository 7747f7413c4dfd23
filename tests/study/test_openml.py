"""The real OpenML client against a loopback server that answers as its source expects."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from missfit.errors import MissfitError
from missfit.study.config.options import DataOption, DatasetOption
from missfit.study.run.datasets import OPENML_CACHE, fetch_dataset

ARFF = (
    "@relation scenes\n@attribute id numeric\n@attribute count integer\n@attribute empty numeric\n"
    "@attribute site {1, 2}\n@attribute note numeric\n"
    "@attribute desert {FALSE, TRUE}\n@attribute sea {FALSE, TRUE}\n@data\n"
    + "".join(f"{n},{25 * n},?,{n % 2 + 1},0,{str(n < 4).upper()},FALSE\n" for n in range(10))
).encode()
DESCRIPTION = """<oml:data_set_description xmlns:oml="http://openml.org/openml">
<oml:id>7</oml:id><oml:name>scenes</oml:name><oml:version>1</oml:version>
<oml:format>ARFF</oml:format><oml:url>{root}/data/v1/download/7/scenes.arff</oml:url>
<oml:parquet_url>{root}/bucket/7.pq</oml:parquet_url><oml:md5_checksum>{md5}</oml:md5_checksum>
<oml:default_target_attribute>desert,sea</oml:default_target_attribute>
<oml:row_id_attribute>id</oml:row_id_attribute><oml:ignore_attribute>note</oml:ignore_attribute>
</oml:data_set_description>"""
UNKNOWN = b"""<oml:error xmlns:oml="http://openml.org/openml"><oml:code>111</oml:code>
<oml:message>Unknown dataset</oml:message></oml:error>"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, status = self.server, 200
        server.requests.append(self.path)
        if server.fault == "silent":
            server.released.wait()
            return
        if server.fault == "unavailable":
            status, body = 503, b"Service Unavailable"
        elif self.path == "/api/v1/xml/data/7":
            body = DESCRIPTION.format(root=server.root, md5=hashlib.md5(ARFF).hexdigest()).encode()
        elif self.path.endswith(".arff"):
            body = ARFF.replace(b"225", b"226") if server.fault == "altered" else ARFF
        else:
            status, body = 412, UNKNOWN
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:-40] if server.fault == "cut" and body == ARFF else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(project, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project))
    monkeypatch.setenv("OPENML_CACHE_DIR", str(project))
    import openml

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.root = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.fault, server.released = [], None, threading.Event()
        monkeypatch.setattr(openml.config, "server", f"{server.root}/api/v1/xml")
        monkeypatch.setattr(openml.config, "connection_n_retries", 1)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


def fetch(dataset_id=7, timeout=60, folder=None, **more):
    option = DatasetOption("scenes", openml=dataset_id, target="desert", positive_share=0.4, **more)
    return fetch_dataset(option, DataOption(folder, timeout))


def test_a_download_is_typed_and_loses_ids_and_the_other_labels(server):
    dataset = fetch()
    assert dataset.X.dtypes.astype(str).to_dict() == {
        "count": "int64",
        "empty": "float64",
        "site": "category",
    }
    assert dataset.y.tolist() == [1] * 4 + [0] * 6
    assert not any(path.endswith(".pq") for path in server.requests)  # it has no checksum


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("altered", "hecksum"), ("cut", "Incomplete"), ("unavailable", "503"), ("silent", "timeout")],
)
def test_a_failed_download_names_the_way_round_and_leaves_nothing(server, fault, cause):
    server.fault = fault
    with pytest.raises(MissfitError, match=rf"{cause}.*scenes\.arff.*data\.folder"):
        fetch(timeout=0.5 if fault == "silent" else 60)
    assert not list(OPENML_CACHE.rglob("*.parquet"))
    server.fault = None
    assert len(fetch().y) == 10


def test_an_unknown_id_gives_the_servers_words(server):
    with pytest.raises(MissfitError, match="Unknown dataset"):
        fetch(8)


def test_a_good_copy_outlives_the_server_and_a_damaged_one_is_fetched_again(server):
    first = fetch()
    server.fault = "unavailable"
    assert fetch() == first
    server.fault = None
    cached = OPENML_CACHE / "7.parquet"
    cached.write_bytes(cached.read_bytes()[:-30])
    assert fetch() == first


def test_a_folder_stands_in_for_the_server(server, write):
    write({"copies/scenes.arff": ARFF.decode()})
    assert fetch(folder="copies").y.tolist() == [1] * 4 + [0] * 6
    assert server.requests == []


def test_a_download_has_the_shape_that_its_option_gives_or_is_refused(server):
    assert list(fetch(shape=[10, 3]).X) == ["count", "empty", "site"]
    assert list(fetch(shape=[10, 3], drop=["empty"]).X) == ["count", "site"]
    assert list(fetch(shape=[10, 4]).X) == ["count", "empty", "site", "note"]
    assert list(fetch(shape=[10, 5]).X) == ["id", "count", "empty", "site", "note"]
    for rows, features in [(10, 6), (10, 2), (11, 3)]:
        with pytest.raises(MissfitError, match=f"{rows} rows and {features} f.*has 10 and 3"):
            fetch(shape=[rows, features])
