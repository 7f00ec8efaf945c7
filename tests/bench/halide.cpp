// The benchmark's pipelines in Halide. Prints a line for each: its name, and the seconds that it
// takes to compile and to run. Where Halide is not installed it prints nothing.
#if __has_include(<Halide.h>)
#include <Halide.h>

#include <cstdio>

#include "tests/bench/timing.h"

namespace {

using Halide::Expr;
using Halide::Func;

const Halide::Var x;
const Halide::Var y;
const Halide::Var strip;
const Halide::Var row;

Func in_strips(Func out, std::vector<Func> slid, int rows, int lanes) {
    out.split(y, strip, row, rows).parallel(strip).vectorize(x, lanes);
    for (Func& each : slid) each.store_at(out, strip).compute_at(out, row).vectorize(x, lanes);
    return out;
}

Func blur(const Func& src) {
    Func across;
    Func out;
    across(x, y) = (src(x, y) + src(x + 1, y) + src(x + 2, y)) / 3;
    out(x, y) = (across(x, y) + across(x, y + 1) + across(x, y + 2)) / 3;
    return in_strips(out, {across}, 32, 16);
}

template <int Length>
Func chain(const Func& src) {
    std::vector<Func> stages(Length);
    for (int i = 0; i < Length; i++) {
        const Func& in = i == 0 ? src : stages[i - 1];
        stages[i](x, y) =
            (in(x, y + 1) + in(x + 2, y + 1) + in(x + 1, y) + in(x + 1, y + 2)) * 0.25F;
    }
    return in_strips(stages.back(), {stages.begin(), stages.end() - 1}, 128, 8);
}

Func corners(const Func& src) {
    const Expr dx = src(x + 2, y + 1) - src(x, y + 1);
    const Expr dy = src(x + 1, y + 2) - src(x + 1, y);
    Func t;
    t(x, y) = {dx * dx, dy * dy, dx * dy};
    std::vector<Expr> sums;
    for (int i = 0; i < 3; i++)
        sums.push_back(t(x, y)[i] + t(x + 1, y + 1)[i] + t(x + 2, y + 2)[i]);
    Func out;
    out(x, y) = sums[0] * sums[1] - sums[2] * sums[2];
    return in_strips(out, {t}, 32, 8);
}

Expr roots(const Expr& value) {
    return sqrt(sqrt(sqrt(sqrt(value * value + 1.0F))));
}

Func overlap(const Func& src) {
    Func first;
    Func out;
    first(x, y) = roots(src(x, y));
    out(x, y) = roots(first(x, y) + first(x, y + 1) + first(x, y + 2));
    first.store_root().compute_at(out, y).fold_storage(y, 16).vectorize(x, 8).async();
    return out.vectorize(x, 8);
}

Func columns(const Func& src) {
    Func three;
    Func out;
    three(x, y) = max(src(x, y), src(x, y + 1), src(x, y + 2));
    out(x, y) = max(three(x, y), three(x, y + 3), src(x, y + 6));
    const Halide::Var column;
    const Halide::Var lane;
    return out.tile(x, y, column, strip, lane, row, 32, 16).vectorize(lane);
}

template <typename T>
void report(const char* name, Func (*define)(const Func&), int fewer_rows, int fewer_columns) {
    Halide::Buffer<T> picture(bench::width, bench::height);
    picture.fill([](int i, int j) { return static_cast<T>((i * 7 + j * 13) % 251); });
    Halide::Buffer<T> result(bench::width - fewer_columns, bench::height - fewer_rows);
    Halide::ImageParam src(Halide::type_of<T>(), 2);
    src.set(picture);
    Func out = define(src);
    const double compiling = bench::fastest(1, [&] { out.compile_jit(); });
    std::printf("%s %g %g\n", name, compiling, bench::fastest(20, [&] { out.realize(result); }));
}

}  // namespace

int main() {
    // Halide's first pipeline also pays for compiling its runtime.
    report<uint16_t>("warm_up", blur, 2, 2);
    report<uint16_t>("blur", blur, 2, 2);
    report<float>("chain8", chain<8>, 16, 16);
    report<float>("chain32", chain<32>, 64, 64);
    report<float>("corners", corners, 4, 4);
    report<float>("overlap", overlap, 2, 0);
    report<uint8_t>("columns", columns, 6, 0);
}
#else
int main() {}
#endif
