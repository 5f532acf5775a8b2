"""Starts `view`, and prints its page and one answer about the timeline: fetch_view.py COMMAND TRACE"""

import subprocess
import sys
import urllib.request

command, trace = sys.argv[1:]
without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
with subprocess.Popen([command, "view", trace, "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
    try:
        address = server.stdout.readline().strip()
        assert address.startswith("http://127.0.0.1:"), address
        for target in ("", "boxes/0/1000000/0"):
            sys.stdout.buffer.write(without_proxy.open(address + target, timeout=60).read())
    finally:
        server.terminate()
