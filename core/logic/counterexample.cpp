#include "core/logic/counterexample.h"

#include <algorithm>
#include <array>
#include <limits>
#include <random>
#include <utility>

#include "core/term/build.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

constexpr size_t simple_values = 7;
constexpr int most_starts = 1500;
constexpr int most_mends = 8000;

template <typename T>
std::vector<Scalar> float_edges(Elem elem) {
    using Limits = std::numeric_limits<T>;
    std::vector<Scalar> values;
    for (const T value : {T(0), T(1), T(2), T(0.5), T(3), T(0.1), T(2.5), T(300), T(1e10), T(1e19),
                          Limits::infinity(), Limits::max(), Limits::min(), Limits::denorm_min()}) {
        values.insert(values.end(), {Scalar::rounded(elem, value), Scalar::rounded(elem, -value)});
    }
    values.push_back(Scalar::rounded(elem, Limits::quiet_NaN()));
    return values;
}

bool can_be_evaluated(const Query& query) {
    return std::ranges::all_of(std::array{query.hypothesis, query.left, query.right},
                               [](Term part) { return find_all(part, Op::Read).empty(); });
}

}  // namespace

std::vector<Scalar> edge_values(Elem elem) {
    if (elem == Elem::Bool) return {Scalar::truth(false), Scalar::truth(true)};
    if (floats.has(elem))
        return elem == Elem::F32 ? float_edges<float>(elem) : float_edges<double>(elem);
    std::vector<Wide> wholes{0, 1, -1, 2, -2, 3, -3, 4, -4, 5, 6, 7, -7, 8, 16, 100, -100};
    const Wide top = elem == Elem::Index ? Wide{1} << 20 : highest(elem);
    const int width = bit_width(elem);
    wholes.insert(wholes.end(),
                  {width - 1, width, top, top - 1, top / 2, top / 2 + 1, -top, -top - 1});
    std::vector<Scalar> values;
    for (const Wide whole : wholes) {
        const Scalar value = Scalar::wrapped(elem, whole);
        if (value.integer() == whole && std::ranges::count(values, value) == 0)
            values.push_back(value);
    }
    return values;
}

bool is_counterexample(const Query& query, const Assignment& values) {
    if (evaluate(query.hypothesis, values) != Scalar::truth(true)) return false;
    const std::optional<Scalar> left = evaluate(query.left, values);
    const std::optional<Scalar> right = evaluate(query.right, values);
    return left && right && left != right;
}

std::optional<Assignment> guess_counterexample(const Query& query, int attempts) {
    if (!can_be_evaluated(query)) return std::nullopt;
    const std::vector<Term> variables = query.variables();
    std::vector<std::vector<Scalar>> choices(variables.size());
    std::ranges::transform(variables, choices.begin(),
                           [](Term each) { return edge_values(each.elem()); });
    std::minstd_rand random(1);
    Assignment values;
    for (int attempt = 0; attempt < attempts; attempt++) {
        for (size_t i = 0; i < variables.size(); i++) {
            const size_t span =
                attempt % 2 == 0 ? std::min(simple_values, choices[i].size()) : choices[i].size();
            values[variables[i]] = choices[i][random() % span];
        }
        if (is_counterexample(query, values)) return values;
    }
    return std::nullopt;
}

std::optional<Assignment> search_counterexample(const Query& query) {
    const std::vector<Term> variables = query.variables();
    const std::vector<Term> parts = conjuncts(query.hypothesis);
    if (variables.empty() || !can_be_evaluated(query)) return std::nullopt;
    TermMap<std::vector<Scalar>> choices;
    for (const Term each : variables) choices[each] = edge_values(each.elem());
    // A query often changes its mind at one of its own literals.
    for (const Term part : {query.hypothesis, query.left, query.right}) {
        for (const Term literal : find_all(part, Op::Const)) {
            for (const Term each : integers.has(literal.elem()) ? variables : std::vector<Term>()) {
                for (const int step : {-1, 0, 1}) {
                    const Scalar value =
                        Scalar::wrapped(literal.elem(), literal.value().integer() + step);
                    if (each.elem() == literal.elem() &&
                        std::ranges::count(choices[each], value) == 0)
                        choices[each].push_back(value);
                }
            }
        }
    }
    std::minstd_rand random(1);
    Assignment values;
    const auto change = [&](Term variable) {
        const std::vector<Scalar>& own = choices.at(variable);
        values[variable] =
            own[random() %
                (random() % 2 == 0 ? own.size() : std::min(own.size(), 2 * simple_values))];
    };
    const auto fails = [&](Term part) { return evaluate(part, values) != Scalar::truth(true); };
    for (int attempt = 0, mends = 0; attempt < most_starts && mends < most_mends; attempt++) {
        std::ranges::for_each(variables, change);
        for (const int last = mends + most_mends / 40; mends < last; mends++) {
            const auto part = std::ranges::find_if(parts, fails);
            if (part == parts.end()) break;
            std::vector<Term> culprits = free_variables(*part);
            std::erase_if(culprits, [&](Term each) { return !choices.contains(each); });
            if (culprits.empty()) return std::nullopt;
            change(culprits[random() % culprits.size()]);
        }
        if (is_counterexample(query, values)) return values;
    }
    return std::nullopt;
}

Assignment shrink_counterexample(const Query& query, Assignment values) {
    const auto accepts = [&](Term variable, Scalar candidate) {
        const Scalar old = std::exchange(values[variable], candidate);
        if (is_counterexample(query, values)) return true;
        values[variable] = old;
        return false;
    };
    const std::vector<Term> variables = query.variables();
    for (int round = 0; round < 3; round++) {
        for (const Term variable : variables) {
            for (const Scalar candidate : edge_values(variable.elem())) {
                const Wide size = std::max(values[variable].integer(), -values[variable].integer());
                const bool is_larger = integers.has(candidate.elem) &&
                                       std::max(candidate.integer(), -candidate.integer()) > size;
                if (candidate == values[variable] || (!is_larger && accepts(variable, candidate)))
                    break;
            }
            if (!integers.has(variable.elem())) continue;
            for (Wide step = values[variable].integer() / 2; step != 0; step /= 2) {
                accepts(variable,
                        Scalar::wrapped(variable.elem(), values[variable].integer() - step));
            }
        }
    }
    return values;
}

}  // namespace pleat
