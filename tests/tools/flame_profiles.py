"""Writes events with call stacks as `perf script` would show them."""

# "COMM OUTER INNER", with its number of samples.
PROFILE = {"app main parse": 1, "app main parse copy": 2, "app main send copy": 6, "log flush": 1}


def event_text(milliseconds, thread, event, stack):
    frames = "".join(f"\t{0x401000:16x} {name}+0x10 (/opt/app)\n" for name in reversed(stack.split()))
    return f"{thread} [000] {100 + milliseconds / 1000:.6f}: {event}\n{frames}\n"


def profile_text(stacks, event="cpu-clock"):
    """One sample each millisecond."""
    samples = [stack.split(" ", 1) for stack, count in stacks.items() for _ in range(count)]
    tids = {comm: 7 + index for index, (comm, _) in enumerate(samples)}
    return "".join(
        event_text(index, f"{comm} {tids[comm]}", f"1000000 {event}: ", stack)
        for index, (comm, stack) in enumerate(samples)
    )
