from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener


def get(url):
    """The status and the text."""
    try:
        with build_opener(ProxyHandler({})).open(url, timeout=60) as response:
            return response.status, response.read().decode().strip()
    except HTTPError as error:
        return error.code, error.read().decode().strip()


def probe(running, path):
    return get(running.says(r"metrics at (http://[\d.:]+)/metrics")[1] + path)
