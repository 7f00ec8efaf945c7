#include "tests/support/random_indices.h"

#include <fmt/format.h>

#include <cmath>

namespace pleat::test {
namespace {

using Words = std::vector<std::string>;

class Writer {
public:
    explicit Writer(Random& random) : random_(random) {}

    std::string program() {
        const std::string body = random_.one_in(4) ? array_code() : stages();
        return fmt::format(
            "pipeline extreme(xs: index[n], ys: i64[n], p: index, q: index, a: i64, u: u64, t: f32)"
            " -> (out: index[n]) {{\n{}}}\n{}",
            body, schedule_.empty() ? "" : "schedule {\n" + schedule_ + "}\n");
    }

    // In flat IR nothing checks the arithmetic, so much of it is wide.
    std::string lane_program() {
        locals_ = {"i", "p * p * q", "(q % 4 + p % 4)", "-p"};
        std::string body = filled("let j = clamp($, 0, 20)\nlet k = clamp($ + $, 0, 3)\n", 3);
        for (int count = 0; count < 2; count++) {
            const std::string value = random_.one_in(2) ? lane_load() : lane_load() + " * 3";
            const std::string other = lane_load();
            const std::string place = lane_position();
            body += fmt::format("store(out, {}, {} - {}, {})\n", place, value, other, lane_mask());
        }
        locals_.insert(locals_.end(), {"l", "l * p", "l * 2305843009213693953"});
        body += filled("for l in 0..4 vectorized(4) { store(out, 95 + l, i32($), true) }\n", 3);
        return fmt::format(
            "pipeline lanes(xs: index[n], p: index, q: index, a: i64, u: u64, t: f32)"
            " -> (out: i32[99]) at flat {{\nallocate table: i32[99] {{\n"
            "for i in 0..99 {{\nstore(table, i, i32(i * i), true)\nstore(out, i, i32(0), "
            "true)\n}}\n"
            "for i in 0..n {{\n{}}}\n}}\n}}\n",
            body);
    }

private:
    // Always within 0..95.
    std::string lane_position() {
        const std::string start = random_.word({"j + 20", "j + 21", "j + k * 3 + 20", "50 - j"});
        return fmt::format(
            fmt::runtime(random_.word({"ramp({}, 1, 4)", "ramp({}, -1, 4)", "ramp({}, 2, 4)",
                                       "ramp({}, -3, 4)", "ramp({}, 7, 4)", "ramp({}, k + 1, 4)",
                                       "broadcast({}, 4) + ramp(k, 1, 4) * broadcast(k + 1, 4)"})),
            start);
    }

    std::string lane_mask() {
        return random_.one_in(4) ? "ramp(0, 1, 4) <= broadcast(k, 4)" : "boolx4(true)";
    }

    std::string lane_load() {
        const std::string position = lane_position();
        return fmt::format("load(table, {}, {})", position, lane_mask());
    }

    // Each `$` is a term, each `?` a condition, each `#` a constant and each `@` a leaf.
    std::string filled(const std::string& form, int depth) {
        std::string text;
        for (const char each : form) {
            switch (each) {
            case '$': text += term(depth - 1); break;
            case '?': text += condition(depth - 1); break;
            case '#': text += constant(); break;
            case '@': text += leaf(); break;
            default: text += each;
            }
        }
        return text;
    }

    std::string constant() {
        return random_.word({"1", "2", "3", "4", "10", "60", "1000", "1000000000", "4294967296",
                             "2305843009213693952"});
    }

    std::string leaf() {
        if (!random_.one_in(3)) return random_.pick(random_.one_in(2) ? locals_ : Words{"p", "q"});
        return random_.word(
            {"n", "index(a)", "index(t)", "index(u >> 1)", "index(i32(a))", "index(5)", "p"});
    }

    // Most forms shrink their operands, or the program as written would nearly always overflow.
    std::string term(int depth) {
        if (depth <= 0 || random_.one_in(6)) return leaf();
        return filled(random_.word({"($ / # + $) / #",
                                    "($ % 10 + $ % 60) % 10",
                                    "min($, $)",
                                    "max($, $)",
                                    "select(?, $, $)",
                                    "($ / #)",
                                    "($ % #)",
                                    "($ / $)",
                                    "($ % $)",
                                    "tdiv($, $)",
                                    "trem($, #)",
                                    "($ + $)",
                                    "($ - $)",
                                    "($ / # * #)",
                                    "($ % # * ($ / #))",
                                    "(min($, #) + 1)",
                                    "(max($, -#) - #)",
                                    "(($ - @) * #)",
                                    "(@ * @ / #)",
                                    "clamp($, -#, #)",
                                    "abs($ / 2)",
                                    "(-($ / #))",
                                    "index(i32($))",
                                    "index(f64($) / 4.0)",
                                    "index(u64($) >> 1)",
                                    "min(@ + $ % #, @)"}),
                      depth);
    }

    std::string condition(int depth) {
        return filled(random_.word({"$ < $", "$ <= $", "@ <= @", "$ == $", "$ - 1 < $", "$ / # < #",
                                    "$ / 2 + 1 <= $ / 2", "(? && ?)", "f32($) < t"}),
                      depth);
    }

    std::string directives() {
        return random_.word({"", "", "vectorize(i, 4)", "unroll(i, 2)", "parallel(i)", "carry",
                             "split(i, io, ii, 3)", "split(i, io, ii, max(p, 1))"});
    }

    std::string stages() {
        const Words reads{"xs[clamp(i, 0, n - 1)]", "index(ys[i % n])"};
        locals_ = {"i", "i", "i", random_.pick(reads)};
        std::string text;
        std::string own = directives();
        if (!random_.one_in(3)) {
            text = filled("    f[i] = $\n", 3);
            if (random_.one_in(4))
                text +=
                    filled("    for r in 0..min(max(@, -2), 3) { f[i] = max(f[i], $ + r) }\n", 2);
            Words places{"compute_root", "compute_at(out.i)", "store_root compute_at(out.i)",
                         "store_root compute_at(out.i) async"};
            if (!own.empty()) places.resize(1);
            if (random_.one_in(2)) {
                const std::string place = random_.pick(places);
                schedule_ = fmt::format("    f: {} {}\n", place, directives());
            }
            for (int count = 0; count < 3; count++)
                locals_.push_back(
                    filled(random_.word({"f[i]", "f[i + 1]", "f[min(i, max(p, -3))]",
                                         "f[i + q / 2]", "f[i / max(p, 1)]", "f[@ % 4]"}),
                           0));
        }
        locals_.push_back(filled(
            random_.word({"xs[min(i, max(@, 0))]", "xs[clamp($, 0, n - 1)]", "xs[$ % n]"}), 2));
        if (!own.empty()) schedule_ += "    out: " + own + "\n";
        return text + filled("    out[i] = $\n", 4);
    }

    std::string array_code() {
        locals_ = {"x", "x", "j"};
        const std::string first = filled("    let zs = map(|x, j| $, xs, iota(n))\n", 3);
        return first +
               filled(random_.word({"    out = map(|x, j| $, zs, iota(n))\n",
                                    "    out = map(|x, j| if ? { $ } else { $ }, zs, xs)\n",
                                    "    out = scan(|x, j| max(x, j), -9223372036854775808, zs)\n",
                                    "    out = map(|x, j| zs[$ % n], zs, iota(n))\n"}),
                      3);
    }

    Random& random_;
    Words locals_;
    std::string schedule_;
};

Scalar extreme(Random& random, Elem elem) {
    const int near = random.between(-2, 2);
    const int power = random.pick<int>({0, 3, 20, 31, 32, 33, 40, 53, 60, 61, 62, 63, 63, 64});
    const Wide value = (Wide{1} << power) * (random.one_in(3) ? -1 : 1) + near;
    if (floats.has(elem))
        return Scalar::rounded(elem, power == 64 ? HUGE_VAL : static_cast<double>(value));
    return Scalar::wrapped(elem, std::clamp(value, lowest(elem), highest(elem)));
}

}  // namespace

std::string random_index_program(Random& random) {
    return Writer(random).program();
}

std::string random_lane_program(Random& random) {
    return Writer(random).lane_program();
}

Arrays extreme_inputs(Random& random, const Pipeline& pipeline) {
    const int64_t length = random.between(1, 11);
    Arrays inputs;
    for (const auto& [variable, shape] : pipeline.inputs) {
        Array array(variable.elem(), std::vector<int64_t>(shape.size(), length));
        const bool is_extreme = !random.one_in(3);
        for (size_t i = 0; i < array.size(); i++)
            array.set(i, is_extreme ? extreme(random, array.elem())
                                    : *convert({Elem::Index, random.between(-3, 9)}, array.elem()));
        inputs[std::string(variable.name())] = array;
    }
    return inputs;
}

}  // namespace pleat::test
