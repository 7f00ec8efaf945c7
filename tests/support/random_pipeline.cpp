#include "tests/support/random_pipeline.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

namespace pleat::test {
namespace {

using Words = std::vector<std::string>;

struct Stage {
    std::string name;
    Words coordinates;
    Words types;  // Several for a tuple.
    std::vector<size_t> readers;
    bool has_update = false;
    bool is_pointwise = true;  // Whether each element is computed apart from the others.
    bool is_integer_sum = false;
    bool is_factored = false;
    Words loops;  // Where another stage may be placed, outermost first.
    Words sites;  // The loops around this stage's own, outermost first.
};

// Arguments are drawn in separate statements, since their order of evaluation is not fixed.
class Generator {
public:
    Generator(Random& random, Reads reads, Placement placement)
        : random_(random),
          reads_(reads),
          is_smooth_(!random.one_in(3)),
          is_nested_(placement == Placement::Nested),
          has_tasks_(random.one_in(is_nested_ ? 6 : 2)) {}

    std::string program() {
        const int count = is_nested_ ? random_.between(3, 4) : random_.between(1, 5);
        for (int i = 0; i < count; i++) add_stage(i + 1 == count);
        const Stage& out = stages_.back();
        std::string schedule;
        for (size_t i = stages_.size(); i-- > 0;) {
            schedule += factoring_of(stages_[i]);
            const std::string directives = schedule_of(i);
            if (!directives.empty())
                schedule += fmt::format("    {}:{}\n", stages_[i].name, directives);
        }
        const std::string shape = out.coordinates.size() == 1
                                      ? "h + w"
                                      : random_.word({"h, w", "h - 1, w + 2", "7, w", "h * 2, 5",
                                                      "(h + 1) / 2, w % 4 + 1"});
        return fmt::format(
            "pipeline random(src: i32[h, w], p: index{}) -> (out: ({})[{}]) {{\n    require p >= 1 "
            "&& p <= 3 && h > 0 && w > 0\n{}}}\nschedule {{\n{}}}\n",
            reads_ == Reads::Far ? ", far: i32[length]" : "", fmt::join(out.types, ", "), shape,
            body_, schedule);
    }

private:
    std::string number(int least, int most) { return std::to_string(random_.between(least, most)); }

    std::string filled(const std::string& form, const std::string& variable) {
        const std::string offset = number(-2, 3);
        const std::string factor = number(2, 4);
        return fmt::format(fmt::runtime(form), fmt::arg("v", variable), fmt::arg("k", offset),
                           fmt::arg("n", factor));
    }

    // Monotonic coordinates, and ones that nearly are.
    std::string coordinate(const std::string& variable) {
        if (!random_.one_in(is_smooth_ ? 6 : 2)) return filled("{v} + {k}", variable);
        return filled(random_.word({"{v} / {n} + {k}",
                                    "{v} * 2 + {k}",
                                    "{k} - {v}",
                                    "clamp({v} + {k}, 0, h)",
                                    "min({v}, 6) + {k}",
                                    "{v} + p * {k}",
                                    "{v} * p",
                                    "{v} / p + {k}",
                                    "select({v} < 4, {v}, {v} * 2 - 4)",
                                    "{v} / 2 + {v} % 2",
                                    "{v} % {n}",
                                    "select({v} == 5, {v} - 2, {v})",
                                    "abs({v} - {n})",
                                    "{v} - {v} % {n} * 2",
                                    "{k}",
                                    "{v} * {v} / 9",
                                    "select({v} < w, {v}, w * 2 - {v})",
                                    "index(i8({v}) + 1)",
                                    "index(i32({v}) >> 1)",
                                    "index(src[0, {v} % w]) % {n}",
                                    "max({v} - 3, 0) * (p - 2)"}),
                      variable);
    }

    std::string read(const Words& variables, size_t reader, const std::string& type) {
        Words place;
        const auto add_coordinates = [&](size_t rank) {
            const bool is_transposed = random_.one_in(is_smooth_ ? 25 : 6);
            for (size_t d = 0; d < rank; d++)
                place.push_back(coordinate(is_transposed || variables.size() != rank
                                               ? random_.pick(variables)
                                               : variables[d]));
        };
        if (reader == 0 || random_.one_in(6)) {
            add_coordinates(2);
            if (reads_ == Reads::Far)
                return fmt::format(
                    "{}(far[{}])", type,
                    random_.one_in(4) ? "clamp(" + place[1] + ", 0, 6)" : place[1] + " + 200");
            if (random_.one_in(40)) return fmt::format("{}(src[{}, {}])", type, place[0], place[1]);
            return fmt::format(
                "{}(src[clamp({}, 0, h - 1), {}])", type, place[0],
                random_.one_in(3) ? "(" + place[1] + ") % w" : "clamp(" + place[1] + ", 0, w - 1)");
        }
        Stage& source = stages_[random_.one_in(4) ? random_.between(0, static_cast<int>(reader) - 1)
                                                  : reader - 1];
        if (std::ranges::count(source.readers, reader) == 0) source.readers.push_back(reader);
        add_coordinates(source.coordinates.size());
        return fmt::format("{}({}[{}]{})", type, source.name, fmt::join(place, ", "),
                           source.types.size() > 1 ? "." + number(0, 1) : "");
    }

    // One read at neighbouring values of a variable, which a loop can carry.
    std::string taps(Words variables, size_t reader, const std::string& type) {
        std::string& moved = variables[random_.one_in(4) ? 0 : variables.size() - 1];
        const int count = random_.between(2, 3);
        const Random before = random_;
        Words all;
        for (int i = 0; i < count; i++, moved = fmt::format("({} + 1)", moved)) {
            random_ = before;
            all.push_back(read(variables, reader, type));
        }
        return fmt::format("({})", fmt::join(all, " - "));
    }

    std::string reduction(Words variables, size_t reader, const std::string& type) {
        const std::string name = random_.word({"sum", "sum", "minimum", "maximum"});
        const std::string range = random_.word({"-1..2", "0..p", "1..p", "0..x % 3"});
        std::string& moved = variables[random_.one_in(4) ? 0 : variables.size() - 1];
        moved = fmt::format("({} + q)", moved);
        return fmt::format("{}(q in {}, {})", name, range, read(variables, reader, type));
    }

    std::string value(const Words& variables, size_t reader, const std::string& type) {
        std::string total = random_.one_in(4)    ? taps(variables, reader, type)
                            : random_.one_in(10) ? reduction(variables, reader, type)
                                                 : read(variables, reader, type);
        for (int more = random_.between(0, 2); more > 0; more--) {
            const std::string next = read(variables, reader, type);
            const std::string form = random_.word(
                {"{0} * 3 + {1}", "{0} - {1}", "max({0}, {1}) + {2}({3})", "({0}) / 3 + {1}",
                 "select({3} % 3 == 0 || {3} < 2, {0}, {1})", "{0} + 7 / {1}"});
            total = fmt::format(fmt::runtime(form), total, next, type, random_.pick(variables));
        }
        return total;
    }

    std::string parts(
        const Stage& stage,
        const std::function<std::string(const std::string& type, size_t part)>& each) {
        Words all;
        for (size_t i = 0; i < stage.types.size(); i++) all.push_back(each(stage.types[i], i));
        return fmt::format("({})", fmt::join(all, ", "));
    }

    void add_stage(bool is_output) {
        const size_t own = stages_.size();
        Stage stage;
        stage.name = is_output ? "out" : fmt::format("f{}", own);
        stage.coordinates = random_.one_in(5) ? Words{"x"} : Words{"y", "x"};
        for (int count = random_.one_in(5) ? 2 : 1; count > 0; count--)
            stage.types.push_back(random_.word({"i32", "i32", "i32", "u8", "i16", "f32", "i64"}));
        body_ += fmt::format("    {}[{}] = {}\n", stage.name, fmt::join(stage.coordinates, ", "),
                             parts(stage, [&](const std::string& type, size_t) {
                                 return value(stage.coordinates, own, type);
                             }));
        stage.has_update = random_.one_in(5);
        if (stage.has_update) add_update(stage, own);
        stages_.push_back(stage);
    }

    // A reduction, a scan or a histogram.
    void add_update(Stage& stage, size_t own) {
        const std::string last =
            random_.word({"x", "x", "r", "index(src[0, r % w]) % 5", "index(src[r % h, 0])"});
        const std::string row = stage.coordinates.size() == 2 ? "y, " : "";
        Words variables{"r"};
        if (!row.empty()) variables.insert(variables.begin(), "y");
        if (last == "x") variables.back() = "(x + r)";
        const std::string old = fmt::format("{}[{}{}]", stage.name, row,
                                            last == "r" && random_.one_in(2) ? "r - 1" : last);
        const std::string range = random_.word({"0..3", "1..w", "0..p - 1", "-1..h"});
        const std::string test =
            random_.one_in(3) ? random_.word({"r != 1", "r % 2 < p - 1", "src[0, r % w] > 60"})
                              : "";
        stage.is_pointwise = last == "x";
        stage.is_integer_sum = last != "r" && stage.types.size() == 1 && stage.types[0] != "f32";
        const std::string assignment = fmt::format(
            "{}[{}{}] = {}", stage.name, row, last,
            parts(stage, [&](const std::string& type, size_t part) {
                if (stage.types.size() > 1 && random_.one_in(5)) return std::string("undef");
                const std::string from =
                    stage.types.size() > 1 ? fmt::format(".{}", random_.one_in(2) ? part : 1 - part)
                                           : "";
                const std::string sum =
                    fmt::format("{}({}{}) + {}", type, old, from, read(variables, own, type));
                return random_.one_in(8) ? fmt::format("select(r < {}, {}, undef)", part + 1, sum)
                                         : sum;
            }));
        body_ += fmt::format(
            "    for r in {} {{ {} }}\n", range,
            test.empty() ? assignment : fmt::format("if {} {{ {} }}", test, assignment));
    }

    // Lines of their own, before the stage's others. What is left of the loop keeps its name.
    std::string factoring_of(Stage& stage) {
        stage.is_factored = stage.is_integer_sum && random_.one_in(2);
        if (!stage.is_factored) return "";
        const std::string split = random_.word({"", "split(r, r, s, 2) ", "split(r, s, r, 3) "});
        return fmt::format("    {0}(1): {1}rfactor(r, {0}_parts)\n    {0}_parts: {2}\n", stage.name,
                           split, random_.word({"parallel(r)", "vectorize(r, 2)", "compute_root"}));
    }

    std::string tail(const Stage& stage, const std::string& loop, const std::string& factor) {
        const bool may_round = stage.name != "out" && loop.size() == 1 && factor.size() == 1;
        if (!random_.one_in(2)) return "";
        return ", " +
               (may_round && random_.one_in(2)
                    ? "round_up"
                    : random_.word({"guard", "predicate", "shift_inwards", "shift_inwards"}));
    }

    std::string loop_directives(Stage& stage) {
        std::string text;
        Words loops = stage.coordinates;
        for (int splits = random_.between(-1, 2); splits > 0; splits--) {
            const auto whole =
                loops.begin() + random_.between(0, static_cast<int>(loops.size()) - 1);
            const std::string name = std::exchange(*whole, *whole + "o");
            const std::string factor = random_.one_in(8) ? "p + 1" : number(1, 5);
            text += fmt::format(" split({0}, {0}o, {0}i, {1}{2})", name, factor,
                                tail(stage, name, factor));
            loops.insert(whole + 1, name + "i");
        }
        if (loops.size() > 1 && random_.one_in(is_nested_ ? 2 : 4)) {
            for (size_t i = loops.size() - 1; i > 0; i--)
                std::swap(loops[i], loops[random_.between(0, static_cast<int>(i))]);
            text += fmt::format(" reorder({})", fmt::join(loops, ", "));
        }
        if (loops.size() > 1 && random_.one_in(8)) {
            const auto outer =
                loops.begin() + random_.between(0, static_cast<int>(loops.size()) - 2);
            text += fmt::format(" fuse({}, {}, both)", *outer, *(outer + 1));
            *loops.erase(outer) = "both";
        }
        const bool is_parallel = !is_nested_ && random_.one_in(6);
        if (is_parallel) text += fmt::format(" parallel({})", loops[0]);
        if (random_.one_in(3)) {
            const std::string directive = random_.word({"vectorize", "vectorize", "unroll"});
            const std::string factor = random_.word({"2", "3", "4", "8"});
            text += fmt::format(" {}({}, {}{})", directive, loops.back(), factor,
                                tail(stage, loops.back(), factor));
            if (loops.size() > 1 && random_.one_in(4)) {
                // Nothing can be placed inside the lanes of the outer one.
                loops.pop_back();
                text += fmt::format(" vectorize({}, 2)", loops.back());
            }
        }
        if (stage.has_update && random_.one_in(4))
            text += random_.word({" atomic parallel(r)", " parallel(r)", " unroll(r, 2)",
                                  " vectorize(r, 4)", " split(r, ro, ri, 2) reorder(ri, ro)"});
        if (stage.name == "out" && stages_.size() == 1 && random_.one_in(3))
            text += fmt::format(" prefetch(src, {}, 2)", random_.pick(loops));
        if (random_.one_in(3)) text += " carry";
        if (random_.one_in(8)) {
            text += fmt::format(" specialize({})", random_.word({"p == 2", "w > 4", "h < w"}));
            // No stage is computed inside the first, so none would race there.
            text += !is_parallel && &stage == &stages_.front()
                        ? fmt::format(" parallel({})", loops[0])
                        : " carry";
        }
        for (const std::string& each : loops) stage.loops.push_back(stage.name + "." + each);
        return text;
    }

    // The loops that are around every use of a stage.
    Words common_sites(const Stage& stage) const {
        std::optional<Words> common;
        for (const size_t number : stage.readers) {
            const Stage& reader = stages_[number];
            if (reader.sites == Words{"unused"}) continue;
            Words around = reader.sites;
            if (!reader.has_update)
                around.insert(around.end(), reader.loops.begin(), reader.loops.end());
            if (common) common->erase(std::ranges::mismatch(*common, around).in1, common->end());
            if (!common) common = around;
        }
        return common.value_or(Words{"unused"});
    }

    std::string schedule_of(size_t number) {
        Stage& stage = stages_[number];
        if (stage.name == "out") return loop_directives(stage);
        stage.sites = common_sites(stage);
        if (stage.sites == Words{"unused"} || (!stage.has_update && random_.one_in(5))) return "";
        if (stage.has_update && stage.is_pointwise && !stage.is_factored && random_.one_in(2))
            return " compute_inline";
        // Stages that share a loop slide together.
        const int most = static_cast<int>(stage.sites.size());
        const int depth = is_nested_          ? random_.between(std::min(shared_depth_, most), most)
                          : random_.one_in(2) ? std::min(shared_depth_, most)
                                              : random_.between(0, most);
        shared_depth_ = is_nested_ ? depth + 1 : std::max(depth, 1);
        stage.sites.resize(depth);
        const auto site = [&](int at) {
            return at == 0 ? std::string("root") : stage.sites[at - 1];
        };
        const int stored = random_.one_in(2) ? 0 : random_.between(0, depth);
        std::string text = fmt::format(" compute_at({}) store_at({})", site(depth), site(stored));
        if (stored < depth && random_.one_in(8)) {
            const std::string directive = random_.word({"fold", "fold", "fold_backward"});
            text += fmt::format(" {}({}, {})", directive, stage.coordinates[0],
                                random_.word({"4", "7", "16", "p + 5"}));
        }
        if (stored > 0 && random_.one_in(has_tasks_ ? 2 : 4)) {
            text += fmt::format(" hoist_storage({})", site(random_.between(0, stored - 1)));
            if (has_tasks_ && !random_.one_in(4))
                text += fmt::format(" ring({})", random_.one_in(5) ? "p" : this->number(1, 5));
        }
        if (has_tasks_ && !random_.one_in(3)) text += " async";
        if (random_.one_in(10)) text += " store_in(heap)";
        return text + loop_directives(stage);
    }

    Random& random_;
    Reads reads_;
    bool is_smooth_;
    bool is_nested_;
    bool has_tasks_;
    std::vector<Stage> stages_;
    std::string body_;
    int shared_depth_ = 1;
};

}  // namespace

std::string random_pipeline(Random& random, Reads reads, Placement placement) {
    return Generator(random, reads, placement).program();
}

}  // namespace pleat::test
