import http.client
import json
import os
import re
import socket
import urllib.parse

from support import SAMPLE, CommandTest
from timeline_support import listed, serve, write_long_trace

SLICES, STATES, SPANS, INTERRUPTS, CALLS, EVENTS = range(6)


def outline_in(page):
    return json.loads(re.search(r'id="timeline-data" type="application/json">(.*?)</script>', page)[1])


def boxes_in(excerpt, kind):
    """The row, beginning, end, name and count of each."""
    boxes = []
    for row, _, _, numbers in (lane for lane in excerpt["lanes"] if lane[1] == kind):
        begin, rest = 0, iter(numbers)
        for distance in rest:
            begin, length, label = begin + distance, next(rest), next(rest)
            count = (next(rest), next(rest))[0] if label < 0 else 1
            boxes.append((row, begin, begin + length, excerpt["labels"][max(label, ~label)][0], count))
    return sorted(boxes)


class View(CommandTest):
    def open(self, *arguments):
        self.address = urllib.parse.urlsplit(serve(self, *arguments))
        self.outline = outline_in(self.get("")[1])
        self.origin = int(re.search(r'"origin":"(\d+)"', self.get("")[1])[1])

    def request(self, target, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.address.port, timeout=60)
        self.addCleanup(connection.close)
        connection.request(method, target, headers=headers)
        self.response = connection.getresponse()
        return self.response.status, self.response.read().decode()

    def get(self, target, **headers):
        return self.request(self.address.path + target, **headers)

    def ask(self, topic, begin, end, rows=None):
        rows = rows or [row[0] for row in self.outline["rows"]]
        status, text = self.get(f"{topic}/{begin}/{end}/{','.join(map(str, rows))}")
        self.assertEqual(status, 200, text)
        return json.loads(text)

    def row_of(self, name):
        return next(row[0] for row in self.outline["rows"] if name in row)

    def connect(self):
        return self.enterContext(socket.create_connection(("127.0.0.1", self.address.port), timeout=60))

    def times_of(self, rows):
        begins = [int(row["begin_ns"]) - self.origin for row in rows]
        return sorted((begin, begin + int(row["duration_ns"])) for begin, row in zip(begins, rows))

    def test_it_answers_only_at_its_secret_address_and_under_its_own_name(self):
        self.open(SAMPLE)
        self.assertRegex(self.address.geturl(), r"^http://127\.0\.0\.1:\d+/[0-9a-f]{32}/$")
        self.assertNotEqual(urllib.parse.urlsplit(serve(self, SAMPLE)).path, self.address.path)
        for target in ("/", "/boxes/0/1/0", self.address.path[:-2] + "/", "/" + self.address.path):
            self.assertEqual(self.request(target)[0], 404)
        for host, status in (("localhost:8080", 200), ("example.org", 403), ("127.0.0.1.example.org", 403), ("", 403)):
            self.assertEqual(self.get("", Host=host)[0], status)
        self.assertEqual(self.request(self.address.path, "POST")[0], 405)
        self.assertEqual(self.response.getheader("Referrer-Policy"), "no-referrer")

    def test_it_serves_no_file_and_refuses_what_is_no_question(self):
        self.open(SAMPLE)
        for target in (
            "metadata",
            "../metadata",
            f"/{SAMPLE}/kernel/metadata",
            "boxes/0/1",
            "boxes/2/1/0",
            "boxes/-1/1/0",
            "boxes/0/1e9/0",
            "boxes/0/99999999999999999999/0",
            "boxes/0/1/99999",
            "boxes/0/1/" + ",".join("0" * 257),
            "other/0/1/0",
        ):
            self.assertEqual(self.get(target)[0], 404, target)
        for topic in ("boxes", "path", "events"):
            self.ask(topic, 2**63 - 1, 2**63 - 1, [0])
        nonsense = self.connect()
        nonsense.sendall(b"\xff nonsense\r\n\r\n")
        self.assertIn(b" 400 ", nonsense.recv(100))

    def test_slow_and_vanished_clients_hold_nothing_up(self):
        self.open(SAMPLE)
        for _ in range(100):
            self.connect().sendall(b"GET / HT")
        for target in ("", "path/0/2000000000/9") * 4:
            request = f"GET {self.address.path}{target} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
            self.connect().sendall(request)
            with self.connect() as vanishing:
                vanishing.sendall(request)
        self.assertTrue(self.ask("boxes", 0, 1000, [0])["resolutions"])

    def test_a_port_that_is_taken_is_an_error(self):
        self.open(SAMPLE)
        port = self.address.port
        self.assertIn(f"cannot listen on 127.0.0.1:{port}: ", self.error("view", SAMPLE, "--port", port))

    def test_the_browser_gets_an_address_that_works_only_once(self):
        browser = self.scratch / "browser"
        browser.write_text('#!/bin/sh\necho "$1" > opened\n')
        browser.chmod(0o700)
        os.mkfifo(self.scratch / "opened")
        self.environment["BROWSER"] = str(browser)
        self.address = urllib.parse.urlsplit(self.start("view", SAMPLE).stdout.readline().decode().strip())
        given = urllib.parse.urlsplit((self.scratch / "opened").read_text().strip())
        self.assertNotEqual(given.path, self.address.path)
        self.assertEqual(self.request(given.path)[0], 303)
        self.assertEqual(self.response.getheader("Location"), self.address.path)
        self.assertEqual(self.request(given.path)[0], 404)

    def test_a_replay_gives_every_box_whole_and_a_summary_counts_them_all(self):
        trace = write_long_trace(self)
        self.open(trace)
        self.assertEqual(sum(box[4] for box in boxes_in(self.outline["whole"], EVENTS)), 160_000)
        for kind, name in ((SLICES, "slices"), (CALLS, "syscalls")):
            times = self.times_of(listed(self, name, trace))
            whole = boxes_in(self.outline["whole"], kind)
            self.assertLess(len(whole), len(times) / 3)
            self.assertEqual(sum(box[4] for box in whole), len(times))
            longest = max(times, key=lambda time: time[1] - time[0])
            for begin in (0, longest[0] - 100_000, longest[1] - 100_000, *range(10**7, self.outline["end"], 10**8)):
                end = begin + 500_000
                self.assertEqual(
                    sorted(box[1:3] for box in boxes_in(self.ask("boxes", begin, end), kind)),
                    [time for time in times if time[0] <= end and time[1] >= begin],
                )

    def test_a_replay_keeps_to_the_filter_and_the_spans(self):
        trace, arguments = write_long_trace(self), ("--tid", "2", "--from", "sched_waking")
        self.open(trace, *arguments)
        times = self.times_of(listed(self, "spans", trace, *arguments))
        begin, end = times[3000][0] + 1, times[3000][0] + 500_000
        excerpt = self.ask("boxes", begin, end)
        self.assertEqual({box[3] for box in boxes_in(excerpt, SLICES)}, {"thread (2)"})
        self.assertEqual(
            [box[1:3] for box in boxes_in(excerpt, SPANS)],
            [time for time in times if time[0] <= end and time[1] >= begin],
        )

    def test_a_wait_has_its_path_and_its_events(self):
        self.open(SAMPLE)
        begin, end = (time - self.origin for time in (1798702751_955018625, 1798702752_030836152))
        rows = [self.row_of("control-loop (184)")]
        path = self.ask("path", begin, end, rows)
        self.assertIn("rt-hog (185)", path["explanation"])
        self.assertEqual((path["steps"][0][0], path["steps"][-1][1]), (0, end - begin))
        self.assertIn(self.row_of("rt-hog (185)"), [step[5] for step in path["steps"]])
        events = self.ask("events", begin, end, rows)["events"]
        self.assertEqual([event[2] for event in events], ["sched_waking", "sched_wakeup", "sched_switch"])
        self.assertEqual((events[0][:2], events[2][:2]), ([begin, 3], [end, 3]))
        self.assertIn('next_comm = "control-loop"', events[2][3])
        many = self.ask("events", 0, end, [0])
        self.assertEqual((len(many["events"]), many["hasMore"]), (500, True))

    def test_a_long_report_has_the_surroundings_of_its_worst_wait_for_any_number_of_threads(self):
        trace = write_long_trace(self)
        page = self.output("report", trace, "--threads", 1, "-o", "/dev/stdout")
        self.assertTrue(page == self.output("report", trace, "--threads", 5, "-o", "/dev/stdout"))
        self.origin = int(re.search(r'"origin":"(\d+)"', page)[1])
        begin, end = max(self.times_of(listed(self, "waits", trace)), key=lambda time: time[1] - time[0])
        close_up = outline_in(page)["closeUps"][0]
        self.assertIn((begin, end), [box[1:3] for box in boxes_in(close_up, STATES)])
        self.assertEqual(close_up["resolutions"], [0] * 6)
