// The random pipelines are too narrow to have a steady state. These are one row, and wide enough.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include "core/elaborate/program.h"
#include "tests/support/differential.h"

namespace pleat::test {
namespace {

std::string edge_read(Random& random, const std::string& variable) {
    const std::string place = fmt::format(
        fmt::runtime(random.word({"{} + {}", "{} + {}", "{} * 2 + {}", "({} + {} + p) / 2",
                                  "w - {} + {}", "({} + {}) / 4"})),
        variable, random.between(-5, 5));
    return fmt::format(
        fmt::runtime(random.word({"src[clamp({0}, 0, w - 1)]", "src[({0}) % w]", "src[({0}) % 11]",
                                  "src[min(abs({0}), w - 1)]",
                                  "select(0 <= {0} && {0} < w, src[clamp({0}, 0, w - 1)], 7)",
                                  "src[clamp(index(src[({0}) % w] / 9), 0, w - 1)]"})),
        place);
}

std::string stencil(Random& random, int lanes) {
    const std::string first = edge_read(random, "x");
    const std::string second = edge_read(random, "x");
    const std::string value =
        fmt::format(fmt::runtime(random.word({"{} + {}", "select(x % 2 == 0, {}, {})",
                                              "select((x + p) % 4 == 1, {}, {})"})),
                    first, second);
    const char* folded =
        "out: vectorize(x, {0})\nf: store_root compute_at(out.x) fold(x, 16) vectorize(x, {0})";
    const char* unrolled =
        "out: split(x, xo, xi, 16) vectorize(xi, {0}) unroll(xi)\n"
        "f: compute_at(out.xo) vectorize(x, {0})";
    return fmt::format(
        "f[x] = {0}\nout[x] = f[x - 1] * 3 + f[x + {1}]\n}}\nschedule {{\n{2}", value,
        random.between(0, 3),
        fmt::format(
            fmt::runtime(random.word(
                {"out: vectorize(x, {0})", "out: vectorize(x, {0}) parallel(x)",
                 "out: vectorize(x, {0})\nf: compute_root vectorize(x, {0})", folded, unrolled})),
            lanes));
}

// A chain of windows that slide along the vectors.
std::string windows(Random& random, int lanes) {
    const auto taps = [&](const std::string& stage) {
        const std::string x = random.word({"x", "x", "x", "x * 2", "x + p"});
        return fmt::format(
            fmt::runtime(random.word({"{0}[{1} - {2}] * 3 + {0}[{1} + {3}]",
                                      "{0}[{1} - {2}] - {0}[{1}] * {0}[{1} + 1]",
                                      "sum(r in 0..{2} + 2, {0}[{1} + r] * i32(r + 1))"})),
            stage, x, random.between(0, 5), random.between(0, 3));
    };
    const auto placed = [&](const std::string& stage) {
        const std::string fold = random.word({"", "", " fold(x, 64)", " fold(x, 100)"});
        return fmt::format("{}: store_root compute_at(out.x){} vectorize(x, {})\n", stage, fold,
                           random.one_in(4) ? 2 : lanes);
    };
    const std::string first = random.one_in(2) ? edge_read(random, "x") : "i32(x * x)";
    const std::string second = taps("f");
    const std::string third = taps("g");
    const std::string schedule = placed("f");
    return fmt::format(
        "f[x] = {}\ng[x] = {}\nout[x] = {}\n}}\nschedule {{\nout: vectorize(x, {})\n{}{}", first,
        second, third, lanes, schedule, random.one_in(3) ? "" : placed("g"));
}

// Sums in a tile of vectors, which a machine with masks may join.
std::string tiles(Random& random, int lanes) {
    const std::string operand =
        random.one_in(4)
            ? edge_read(random, "(x + r)")
            : random.word({"src[x] * i32(r)", "src[r] + i32(x)", "i32(i64(src[x]) / 3)"});
    const int width = random.between(lanes + 1, lanes * 4);
    const auto vectors = [&](const char* loop) {
        return fmt::format("vectorize({0}, {1}){2}", loop, lanes,
                           random.one_in(4) ? "" : fmt::format(" unroll({})", loop));
    };
    const std::string outer = vectors("xi");
    return fmt::format(
        "f[x] = i32(1)\nfor r in 0..p + 1 {{ f[x] += {} }}\nout[x] = f[x] * 3\n}}\nschedule {{\n"
        "out: split(x, xo, xi, {}) {}\nf: compute_at(out.xo) reorder(r, x) {}",
        operand, width, outer, vectors("x"));
}

std::string reduction(Random& random, int lanes) {
    const std::string operand = edge_read(random, random.word({"r", "(r + x)"}));
    const std::string place = random.word({"x", "x", "x", "r % 3"});
    const std::string update = fmt::format(
        fmt::runtime(random.word({"{0} + {1}", "{0} - {1}", "max({0}, {1})", "{0} ^ {1}",
                                  "{0} * ({1} | 1)", "{0} + i32(i16({1})) * i32(u8(r))"})),
        fmt::format("f[{}]", place), operand);
    return fmt::format(
        "f[x] = i32(x)\nfor r in p..w {{ f[{}] = {} }}\nout[x] = f[x % 3]\n}}\n"
        "schedule {{\nf(1): atomic {}",
        place, place == "x" ? update : fmt::format("f[{0}] + {1}", place, edge_read(random, "r")),
        fmt::format(
            fmt::runtime(random.word({"vectorize(r, {})", "vectorize(r, {}) parallel(r)",
                                      "split(r, ro, ri, 16) parallel(ro) vectorize(ri, {})"})),
            lanes));
}

}  // namespace

TEST_CASE("edges, phases, windows, tiles and reductions in vectors give the reference's result") {
    std::map<std::string, size_t> changed;
    const std::vector<uint64_t> all = seeds(120);
    for (const uint64_t seed : all) {
        Random random(seed);
        const int lanes = random.pick<int>({3, 4, 4, 8, 8});
        const std::string text =
            "pipeline p(src: i32[w], p: index) -> (out: i32[w]) {\nrequire w > 10 && 0 <= p && p < "
            "9\n" +
            random.pick<decltype(&stencil)>({stencil, stencil, reduction, windows, tiles})(random,
                                                                                           lanes) +
            "\n}\n";
        Arrays inputs{{"src", random_array(random, Elem::I32, {random.between(11, 50)})}};
        inputs["p"] = Array(Scalar{Elem::Index, random.between(0, 3)});
        INFO("seed ", seed, "\n", text);
        Context context;
        const Comparison result = compare_levels(
            parse_pipeline(context, make_source("random", text)), inputs, {{}, seed});
        CHECK(result.fault + result.refusal + result.failure == "");
        if (!result.ir.contains("lower_arithmetic")) continue;
        changed["filled"] += result.ir.at("fill_registers") != result.ir.at("hoist_storage");
        for (const char* sign : {".side", ".partial", ".window", "stack("})
            changed[sign] += result.ir.at("lower_arithmetic").find(sign) != std::string::npos;
    }
    for (const auto& each : changed) CHECK_MESSAGE(each.second >= all.size() / 15, each.first);
}

}  // namespace pleat::test
