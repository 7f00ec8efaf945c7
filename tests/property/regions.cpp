#include <doctest/doctest.h>
#include <fmt/format.h>

#include "core/elaborate/program.h"
#include "tests/support/differential.h"

namespace pleat::test {
namespace {

Comparison compared(const std::string& text, Random& random, uint64_t seed) {
    Context context;
    const Arrays inputs{
        {"xs", random_array(random, Elem::I32, {random.between(1, 14)})},
        {"k", Array(Scalar{Elem::Index, random.between(1, 5)})},
        {"s", Array(Scalar::rounded(Elem::F32, random.pick<double>({0.3, -0.7, 2.5, -3, 1})))}};
    return compare_levels(parse_pipeline(context, make_source("random", text)), inputs, {{}, seed});
}

std::string program(const std::string& body, const std::string& schedule) {
    return fmt::format(
        "pipeline p(xs: i32[n], k: index, s: f32) -> (out: i32[n]) {{\n{}}}\nschedule {{\n{}}}\n",
        body, schedule);
}

// Each stage is computed in the loop of the next. Some of those loops skip or repeat values.
std::string nested_chain(Random& random) {
    const int64_t depth = random.between(2, 4);
    const auto name = [&](int64_t i) { return i == depth ? "out" : fmt::format("f{}", i); };
    std::string body = "f0[x] = i32(x * x)\n";
    std::string schedule;
    for (int64_t i = 1; i <= depth; i++) {
        const std::string at = random.pick<std::string>(
            {"x", "x", "x", "x", "-x", "2 * x", "3 * x", "x / 2", "min(x, k)"});
        body += fmt::format("{0}[x] = {1}[{2}] * 3 + {1}[{2} + {3}]\n", name(i), name(i - 1), at,
                            random.between(0, 2));
        const bool is_split = random.one_in(3);
        if (is_split) {
            const bool splits_outer = random.one_in(2);
            schedule += fmt::format("{}: split(x, {}, {})", name(i),
                                    splits_outer ? "a, x0" : "a, b", random.between(2, 5));
            schedule += splits_outer ? " split(a, c, d, 2)\n" : " split(b, c, x0, 2)\n";
        }
        schedule += fmt::format("{}: store_root compute_at({}.{})\n", name(i - 1), name(i),
                                is_split ? "x0" : "x");
    }
    return program(body, schedule);
}

std::string float_value(Random& random, int depth) {
    if (depth == 0)
        return random.pick<std::string>({"f32(x)", "f32(k - 3)", "0.3", "-2.5", "0.0",
                                         "f32(slot[x])", "clamp(f32(xs[x]) / 9.0, -1.5, 4.0)",
                                         "clamp(sqrt(f32(xs[x])), 1.0, 6.0)", "s", "(f32(x) * s)",
                                         "(f32(x - 3) / s)", "(f32(x) * (f32(n) / f32(k - 6)))"});
    const std::string a = float_value(random, depth - 1);
    const std::string b = float_value(random, depth - 1);
    return fmt::format(
        fmt::runtime(random.pick<std::string>({"({} + {})", "({} - {})", "({} * {})", "min({}, {})",
                                               "max({}, {})", "floor({} / -0.75)", "abs({})",
                                               "(-({}))", "select(xs[x] < 9, {}, {})"})),
        a, b);
}

// A table that is read where a stored stage, or arithmetic on floats, says.
std::string lookup(Random& random) {
    const auto bounded = [&] {
        return random.pick<std::string>({"clamp(index(xs[x]), -3, 9)", "index(xs[x]) % k",
                                         "x / 2 + index(xs[x] & 3)", "select(xs[x] < 50, k, -2)"});
    };
    std::string body = fmt::format("slot[x] = {}\n", bounded());
    if (random.one_in(3))
        body +=
            fmt::format("for r in 0..k {{ slot[x] = select(xs[x] < i32(r * 40), r * 3, {}) }}\n",
                        random.pick<std::string>({"slot[x]", "min(slot[x] + 1, 20)", "-r"}));
    body += fmt::format("table[i] = i32(i * 7)\nout[x] = table[{}]\n",
                        random.one_in(3) ? "slot[x] * 2 - slot[n - 1 - x]"
                                         : fmt::format("index(i32({}))", float_value(random, 2)));
    return program(body, fmt::format("slot: compute_root\ntable: {}\n",
                                     random.one_in(4) ? "compute_at(out.x)" : "compute_root"));
}

}  // namespace

TEST_CASE("a chain of stages that slide in one another's loops gives the reference's result") {
    for (const uint64_t seed : seeds(30)) {
        Random random(seed);
        const std::string text = nested_chain(random);
        INFO("seed ", seed, "\n", text);
        const Comparison result = compared(text, random, seed);
        CHECK(result.fault + result.failure == "");
        CHECK((result.refusal.empty() || result.refusal == "too much work"));
    }
}

TEST_CASE("the bounds of stored values and of floats hold all that is read") {
    size_t ran = 0;
    const std::vector<uint64_t> all = seeds(50);
    for (const uint64_t seed : all) {
        Random random(seed);
        const std::string text = lookup(random);
        INFO("seed ", seed, "\n", text);
        const Comparison result = compared(text, random, seed);
        CHECK(result.fault + result.failure == "");
        ran += result.refusal.empty();
    }
    MESSAGE("ran: ", ran, " of ", all.size());
    CHECK(ran > all.size() * 2 / 3);
}

}  // namespace pleat::test
