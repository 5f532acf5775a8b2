import subprocess
from collections import Counter

from support import SAMPLE, CommandTest


def parse(lines):
    """protoc's text as nested lists of (field number, value)."""
    fields = []
    for line in lines:
        line = line.strip()
        if line == "}":
            break
        number, _, value = line.partition(": ")
        fields.append((int(number.rstrip(" {")), value or parse(lines)))
    return fields


class Export(CommandTest):
    """Decodes with protoc. The numbers are those of Perfetto's protos/perfetto/trace/."""

    def packets(self, *arguments):
        self.output("export", *arguments, "-o", "out.pftrace")
        text = subprocess.check_output(["protoc", "--decode_raw"], input=(self.scratch / "out.pftrace").read_bytes())
        return [dict(packet) for _, packet in parse(iter(text.decode().splitlines()))]

    def test_slices_add_up_to_the_figures_of_the_hooks(self):
        for options in ((), ("--begin", "+1.8s", "--end", "+2s")):
            ran, current, kinds = Counter(), {}, Counter()
            for packet in self.packets(SAMPLE, *options):
                bundle = dict(packet.get(1, []))
                event = dict(bundle.get(2, []))
                kinds[dict(packet.get(11, [])).get(9)] += 1
                if 4 in event:
                    switch, time = dict(event[4]), int(event[1])
                    tid, since = current.get(bundle[1], ("0", time))
                    self.assertEqual(switch[2], tid)
                    ran[int(tid)] += time - since
                    current[bundle[1]] = switch[6], time
            del ran[0]
            tables = self.json("stats", SAMPLE, *options)["tables"]
            self.assertEqual(+ran, {row["tid"]: row["cpu_ns"] for row in tables["cpu_by_thread"] if row["cpu_ns"]})
            pairs = sum(row["count"] for row in tables["syscalls"] + tables["irqs"])
            self.assertEqual((kinds["1"], kinds["2"]), (pairs, pairs))

    def test_chosen_events_are_instants_with_their_fields(self):
        packets = self.packets(self.unpack("kernel-ust"), "--filter", 'name == "workload:request_end" && id == 7')
        (event,) = [packet[11] for packet in packets if 11 in packet]
        self.assertIn((23, '"workload:request_end"'), event)
        self.assertIn(
            [(10, '"id"'), (4, "7")],
            [[(key if key != 3 else 4, value) for key, value in part] for number, part in event if number == 4],
        )
        tracks = {dict(packet[60])[1]: dict(dict(packet[60])[4]) for packet in packets if 60 in packet}
        self.assertEqual(tracks[dict(event)[11]][2], "210")
