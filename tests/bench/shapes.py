"""Programs of one shape at any size. Each grows in proportion to `size`."""

from collections.abc import Callable, Iterable

Shape = Callable[[int], str]
SHAPES: dict[str, tuple[Shape, int]] = {}


def shape(smallest: int) -> Callable[[Shape], Shape]:
    def register(make: Shape) -> Shape:
        SHAPES[make.__name__] = (make, smallest)
        return make

    return register


def program(signature: str, body: Iterable[str], schedule: Iterable[str] = ()) -> str:
    return "\n".join([f"pipeline grown{signature} {{", *body, "}", "schedule {", *schedule, "}", ""])


ROW = "(src: i32[n]) -> (out: i32[n])"
IMAGE = "(src: i32[h, w]) -> (out: i32[h, w])"


def row_stencils(size: int) -> list[str]:
    return [
        "f0[x] = src[clamp(x, 0, n - 1)]",
        *(f"f{i + 1}[x] = f{i}[x] + f{i}[x + 1]" for i in range(size)),
        f"out[x] = f{size}[x]",
    ]


def image_stencils(size: int) -> list[str]:
    return [
        "f0[y, x] = src[clamp(y, 0, h - 1), clamp(x, 0, w - 1)]",
        *(f"f{i + 1}[y, x] = f{i}[y - 1, x] + f{i}[y + 1, x + 1]" for i in range(size)),
        f"out[y, x] = f{size}[y, x]",
    ]


@shape(10)
def root_stages(size: int) -> str:
    return program(IMAGE, image_stencils(size), (f"f{i}: compute_root vectorize(x, 8)" for i in range(size)))


@shape(4)
def sliding_in_one_loop(size: int) -> str:
    return program(IMAGE, image_stencils(size), (f"f{i}: store_root compute_at(out.y)" for i in range(size)))


@shape(3)
def sliding_in_nested_loops(size: int) -> str:
    consumers = [*(f"f{i + 1}" for i in range(size)), "out"]
    return program(ROW, row_stencils(size), (f"f{i}: store_root compute_at({c}.x)" for i, c in enumerate(consumers)))


@shape(3)
def nested_stages(size: int) -> str:
    consumers = [*(f"f{i + 1}" for i in range(size)), "out"]
    return program(ROW, row_stencils(size), (f"f{i}: compute_at({c}.x)" for i, c in enumerate(consumers)))


@shape(3)
def outer_splits(size: int) -> str:
    splits = (f"out: split({f'o{i - 1}' if i else 'x'}, o{i}, i{i}, 2)" for i in range(size))
    return program(ROW, row_stencils(1), [*splits, "f0: store_root compute_at(out.i0)"])


@shape(1)
def inner_splits(size: int) -> str:
    splits = (f"out: split({f'i{i - 1}' if i else 'x'}, o{i}, i{i}, {3 * (size - i) + 1})" for i in range(size))
    return program(ROW, row_stencils(1), [*splits, f"f0: store_root compute_at(out.i{size - 1})"])


@shape(8)
def inlined_clamps(size: int) -> str:
    stages = (f"f{i + 1}[x] = f{i}[clamp(x - 1, 0, n - 1)] + f{i}[clamp(x + 1, 0, n - 1)] / 3" for i in range(size))
    return program(ROW, ["f0[x] = src[x]", *stages, f"out[x] = f{size}[x]"])


@shape(66)
def nested_gathers(size: int) -> str:
    return program("(src: index[n]) -> (out: index[n])", [f"out[x] = {'src[' * size}x{']' * size}"])


@shape(66)
def clamped_gathers(size: int) -> str:
    gather = f"{'src[clamp(index(' * size}x{'), 0, n - 1)]' * size}"
    return program(ROW, [f"out[x] = {gather}"])


@shape(66)
def chained_gathers(size: int) -> str:
    maps = (f"let g{i + 1} = map(|i| src[i], g{i})" for i in range(size))
    return program("(src: index[n]) -> (out: index[n])", ["let g0 = src", *maps, f"out = g{size}"])


@shape(10)
def updates(size: int) -> str:
    return program(ROW, ["out[x] = src[x]", *(f"out[x] = out[x] * 3 + src[clamp(x + {i}, 0, n - 1)]" for i in range(size))])


@shape(20)
def taps(size: int) -> str:
    total = " + ".join(f"src[clamp(x + {i}, 0, n - 1)] * {i + 2}" for i in range(size))
    return program(ROW, [f"out[x] = {total}"], ["out: vectorize(x, 8)"])


@shape(3)
def pyramid(size: int) -> str:
    down = (f"d{i + 1}[x] = d{i}[2 * x] + d{i}[2 * x + 1]" for i in range(size))
    up = (f"u{i}[x] = u{i + 1}[x / 2] + u{i + 1}[(x + 1) / 2] - d{i}[x]" for i in reversed(range(size)))
    body = ["d0[x] = src[clamp(x, 0, n - 1)]", *down, f"u{size}[x] = d{size}[x]", *up, "out[x] = u0[x]"]
    return program(ROW, body, (f"{name}{i + 1}: compute_root" for name in "du" for i in range(size)))


@shape(3)
def async_stages(size: int) -> str:
    return program(IMAGE, image_stencils(size), (f"f{i}: store_root compute_at(out.y) async" for i in range(size)))


@shape(30)
def maps(size: int) -> str:
    chain = (f"let m{i + 1} = map(|a, b| a * b + {i}, m{i}, src)" for i in range(size))
    return program(ROW, ["let m0 = src", *chain, f"out = m{size}"])


@shape(5)
def scans(size: int) -> str:
    chain = (f"let s{i + 1} = scan(|a, b| a + b, 0, reverse(s{i}))" for i in range(size))
    return program(ROW, ["let s0 = src", *chain, f"out = s{size}"])


@shape(30)
def choices(size: int) -> str:
    arms = "".join(f"select(x < {3 * i}, src[x] * {i}, " for i in range(size))
    return program(ROW, [f"out[x] = {arms}0{')' * size}"])
