#include "passes/api/trials.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>

#include "core/interpret/interpreter.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

constexpr int64_t most_statements = 1'000'000;
constexpr int largest_size = 9;
// Inputs may break a program's requirements, so a trial has so many draws.
constexpr int draws_per_trial = 20;

// The values of one draw: small ones suit indices and counts, and extreme ones find overflow.
class Draw {
public:
    Draw(const Pipeline& pipeline, const std::map<std::string, int64_t>& given, uint64_t seed)
        : random_(seed), most_(std::array<int64_t, 3>{100, 3, 0}[seed % 3]) {
        const auto bind = [&](Term variable, Scalar drawn) {
            const auto found = given.find(std::string(variable.name()));
            const Scalar value = found == given.end()
                                     ? drawn
                                     : *convert({Elem::Index, found->second}, variable.elem());
            described.push_back(fmt::format("{} = {}", variable.name(), to_string(value)));
            return scalars_[variable] = value;
        };
        for (const Term size : pipeline.sizes()) bind(size, count());
        for (const auto& [variable, shape] : pipeline.inputs) {
            if (variable.type().is_array()) continue;
            const Scalar drawn =
                variable.elem() == Elem::Index ? count() : element(variable.elem());
            inputs[argument_name(variable)] = Array(bind(variable, drawn));
        }
        for (const auto& [variable, shape] : pipeline.inputs) {
            for (const Term part :
                 variable.type().is_array() ? part_variables(variable) : std::vector<Term>())
                inputs[argument_name(part)] = array(part.elem(), shape);
        }
    }

    Arrays inputs;
    std::vector<std::string> described;

private:
    Scalar count() { return {Elem::Index, static_cast<int64_t>(random_() % (largest_size + 1))}; }

    Scalar element(Elem elem) {
        if (elem == Elem::Bool) return Scalar::truth(random_() % 2 == 0);
        if (most_ == 0 && sized_ints.has(elem))
            return Scalar::wrapped(
                elem, std::array{lowest(elem), highest(elem), Wide{random_()}}[random_() % 3]);
        const auto whole = static_cast<int64_t>(random_() % (most_ == 0 ? 200 : most_ + 1));
        if (!floats.has(elem)) return Scalar::wrapped(elem, whole);
        return Scalar::rounded(
            elem, most_ == 0 ? static_cast<double>(whole - 100) / 7 : static_cast<double>(whole));
    }

    Array array(Elem elem, const std::vector<Term>& shape) {
        std::vector<int64_t> sizes;
        sizes.reserve(shape.size());
        for (const Term size : shape)
            sizes.push_back(std::max<int64_t>(evaluate(size, scalars_).value_or(Scalar()).bits, 0));
        Array made(elem, sizes);
        for (size_t i = 0; i < made.size(); i++) made.set(i, element(elem));
        return made;
    }

    std::mt19937_64 random_;
    int64_t most_;  // Of an element. Zero stands for the extremes.
    TermMap<Scalar> scalars_;
};

struct Outcome {
    Arrays outputs;
    std::string failure;
};

Outcome run(const Pipeline& pipeline, const Arrays& inputs, int64_t limit) {
    try {
        return {interpret(pipeline, inputs, {{}, limit}), ""};
    } catch (const Error& error) {
        return {{}, error.diagnostics().front().message};
    } catch (const TooMuchWork&) {
        return {{}, "it runs too many statements"};
    }
}

// A failed check is part of a program's meaning. After any other failure, anything is allowed.
bool is_failed_check(const Pipeline& pipeline, std::string_view failure) {
    return std::ranges::any_of(find_all(pipeline.body, Op::Check), [&](Term check) {
        const std::string_view start = check.name().substr(0, check.name().find("{}"));
        return !start.empty() && failure.starts_with(start);
    });
}

// Empty if there is none.
std::string difference(const Outcome& before, const Outcome& after) {
    if (before.failure.empty() != after.failure.empty())
        return after.failure.empty() ? "it no longer fails with: " + before.failure
                                     : "it fails: " + after.failure;
    for (const auto& [name, expected] : before.outputs) {
        const auto found = after.outputs.find(name);
        if (found == after.outputs.end() || found->second.shape() != expected.shape())
            return fmt::format("the output '{}' has another shape", name);
        if (found->second == expected) continue;
        size_t at = 0;
        while (at + 1 < expected.size() && found->second[at] == expected[at]) at++;
        return fmt::format("element {} of '{}' is {}, and was {}", at, name,
                           to_string(found->second[at]), to_string(expected[at]));
    }
    return "";
}

}  // namespace

void compare_runs(const Pipeline& before, const Pipeline& after, std::string_view pass, int trials,
                  const std::map<std::string, int64_t>& given) {
    int passed = 0;
    std::string obstacle;
    for (int64_t seed = 0; passed < trials && seed < int64_t{trials} * draws_per_trial; seed++) {
        const Draw draw(before, given, seed);
        const Outcome expected = run(before, draw.inputs, most_statements);
        obstacle = expected.failure;
        if (!obstacle.empty() && !is_failed_check(before, obstacle)) continue;
        const std::string fault =
            difference(expected, run(after, draw.inputs, 10 * most_statements));
        if (!fault.empty()) {
            throw Error(before.where,
                        fmt::format("the pass {} changed what the program does: {}", pass, fault),
                        draw.described.empty()
                            ? ""
                            : fmt::format("with {}", fmt::join(draw.described, ", ")));
        }
        passed += obstacle.empty() ? 1 : 0;
    }
    if (passed == 0) {
        throw Error(
            before.where,
            fmt::format("the pass {} was not tested, since the program ran on no random input: {}",
                        pass, obstacle),
            "give its sizes and scalars values in checks().given");
    }
}

}  // namespace pleat
