#include "rulegen/prove/array_obligation.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/elaborate/elaborate.h"
#include "core/ir/arrays.h"
#include "rulegen/prove/obligation.h"

namespace pleat {
namespace {

// A scalar has no sizes, and one element. An element is asked for under a condition, and what it
// needs in order to exist is noted under that condition.
struct Symbolic {
    Shape shape;
    std::function<Term(const Values& coordinates, Term when)> at;
};
using Environment = std::map<Symbol, Symbolic>;

Symbolic constant(Term value) {
    return {{}, [value](const Values&, Term) { return value; }};
}

Symbolic part_at(const Symbolic& whole, int64_t dimension, Term index) {
    Shape shape = whole.shape;
    shape.erase(shape.begin() + dimension);
    return {shape, [=](Values coordinates, Term when) {
                coordinates.insert(coordinates.begin() + dimension, index);
                return whole.at(coordinates, when);
            }};
}

// The parameters that each variable inside a function of the pattern may mention.
TermMap<Values> dependencies_in(const RuleInstance& instance) {
    const std::vector<Term> guards = conjuncts(instance.guard);
    const std::vector<Term> functions = find_all(instance.pattern, Op::Lambda);
    TermSet parameters;
    for (const Term function : functions)
        parameters.insert(names_made_by(function).begin(), names_made_by(function).end());
    TermMap<Values> dependencies;
    for (const Term function : functions) {
        for (const Term variable : find_all(Lambda::of(function).body, Op::Var)) {
            if (parameters.contains(variable) || is_constant_name(variable.name())) continue;
            for (const Term parameter : names_made_by(function)) {
                const Term is_unused =
                    negation(variable.context().make(Op::Uses, Elem::Bool, {variable, parameter}));
                if (std::ranges::count(guards, is_unused) == 0)
                    dependencies[variable].push_back(parameter);
            }
        }
    }
    return dependencies;
}

class Semantics {
public:
    explicit Semantics(const RuleInstance& instance)
        : instance_(instance), context_(instance.pattern.context()), truth_(context_.truth(true)) {}

    Query query() {
        const Symbolic left = meaning(instance_.pattern, {}, truth_);
        Values point;
        Term is_inside = truth_;
        for (const Term size : left.shape)
            is_inside = both(is_inside, is_below(point.emplace_back(unknown("coordinate")), size));
        const Term before = left.at(point, is_inside);
        for (const Term each : conjuncts(instance_.guard)) {
            if (find_all(each, Op::Uses).empty() && find_all(each, Op::Pure).empty())
                need(scalar(plain(each), {}, truth_), truth_);
        }
        const Term hypothesis = std::exchange(needed_, truth_);

        const Symbolic right = meaning(instance_.replacement, {}, truth_);
        require_equal(left.shape, right.shape, truth_);
        const Term after = right.at(point, is_inside);
        const Term nothing = context_.constant({before.elem(), 0});
        const Term value = select(is_inside, before, nothing);
        const Term different =
            value.elem() == Elem::Bool ? negation(value) : cast(value.elem(), eq(value, 0));
        return {both(hypothesis, axioms_), value,
                select(needed_, select(is_inside, after, nothing), different)};
    }

private:
    Term unknown(std::string_view name) {
        return context_.variable(fmt::format("{}'{}", name, unknowns_++));
    }
    Term call(Term variable, const Values& arguments) {
        return read(context_.variable(std::string(variable.name()) + "'",
                                      Type(variable.elem()).array(arguments.size())),
                    arguments);
    }
    void need(Term condition, Term when) { needed_ = both(needed_, implies(when, condition)); }
    void require_equal(const Shape& a, const Shape& b, Term when) {
        for (size_t d = 0; d < a.size(); d++) need(eq(a[d], b[d]), when);
    }

    Term scalar(Term term, const Environment& environment, Term when) {
        return meaning(term, environment, when).at({}, when);
    }

    Symbolic variable(Term name, const Environment& environment, Term when) {
        if (environment.contains(name.symbol())) return environment.at(name.symbol());
        Values outer;
        for (const Term parameter : dependencies_[name])
            outer.push_back(scalar(parameter, environment, when));
        Shape shape;
        for (size_t d = 0; d < rank_of(name); d++) {
            shape.push_back(context_.variable(fmt::format("{}'size{}", name.name(), d)));
            axioms_ = both(axioms_, 0 <= shape.back());
        }
        return {shape, [=, this](Values coordinates, Term) {
                    coordinates.insert(coordinates.end(), outer.begin(), outer.end());
                    return coordinates.empty() ? name : call(name, coordinates);
                }};
    }

    Symbolic applied(Term function, const std::vector<Symbolic>& arguments, Environment environment,
                     Term when) {
        if (const auto lambda = Lambda::match(function)) {
            for (size_t i = 0; i < arguments.size(); i++)
                environment[lambda->parameters[i].symbol()] =
                    arguments[i].shape.empty() ? constant(arguments[i].at({}, when)) : arguments[i];
            return meaning(lambda->body, environment, when);
        }
        Values values;
        for (const Symbolic& each : arguments) values.push_back(each.at({}, when));
        for (const Term parameter : dependencies_[function])
            values.push_back(scalar(parameter, environment, when));
        return constant(call(function, values));
    }

    Symbolic map(Term term, const Environment& environment, Term when) {
        std::vector<Symbolic> inputs;
        for (const Term each : Map::of(term).arrays)
            inputs.push_back(meaning(each, environment, when));
        const Term width = inputs[0].shape[0];
        for (const Symbolic& each : inputs) need(eq(each.shape[0], width), when);
        const auto row_at = [=, this](Term index, Term asked) {
            std::vector<Symbolic> rows;
            rows.reserve(inputs.size());
            for (const Symbolic& each : inputs) rows.push_back(part_at(each, 0, index));
            return applied(Map::of(term).function, rows, environment,
                           both(asked, is_below(index, width)));
        };
        // Every row must exist, whichever are asked for, and all must have one shape.
        Shape shape = row_at(unknown("row"), when).shape;
        require_equal(shape, row_at(unknown("row"), when).shape, when);
        shape.insert(shape.begin(), width);
        return {shape, [=](const Values& coordinates, Term asked) {
                    return row_at(coordinates[0], asked)
                        .at(values_of(Terms(coordinates).subspan(1)), asked);
                }};
    }

    Symbolic reshaped(const Symbolic& source, const Shape& shape, Term when) {
        Term difference = context_.index(0);
        for (const Shape* sizes : {&shape, &source.shape}) {
            Term product = context_.index(1);
            for (const Term size : *sizes) product = product * size;
            difference = product - difference;
        }
        need(eq(difference, 0), when);
        for (const Term size : shape) need(0 <= size, when);
        return {shape, [=](const Values& coordinates, Term asked) {
                    Term position = coordinates[0];
                    for (size_t d = 1; d < shape.size(); d++)
                        position = position * shape[d] + coordinates[d];
                    Values inner(source.shape.size());
                    for (size_t d = inner.size() - 1; d > 0;
                         position = position / source.shape[d--])
                        inner[d] = position % source.shape[d];
                    inner[0] = position;
                    return source.at(inner, asked);
                }};
    }

    Symbolic updated(Term term, const Environment& environment, Term when) {
        const With update = With::of(term);
        const Symbolic source = meaning(update.array, environment, when);
        const Symbolic value = meaning(update.value, environment, when);
        Values indices;
        for (const Term each : update.indices) {
            indices.push_back(scalar(each, environment, when));
            need(is_below(indices.back(), source.shape[indices.size() - 1]), when);
        }
        require_equal(value.shape, values_of(Terms(source.shape).subspan(indices.size())), when);
        return {source.shape, [=, this](const Values& coordinates, Term asked) {
                    Term is_hit = truth_;
                    for (size_t d = 0; d < indices.size(); d++)
                        is_hit = both(is_hit, eq(coordinates[d], indices[d]));
                    return select(
                        is_hit,
                        value.at(values_of(Terms(coordinates).subspan(indices.size())), asked),
                        source.at(coordinates, asked));
                }};
    }

    Symbolic view(Term term, const Environment& environment, Term when) {
        const auto number = [&](size_t operand) {
            return scalar(term.operands()[operand], environment, when);
        };
        if (term.is(Op::Iota) || term.is(Op::Replicate)) need(0 <= number(0), when);
        if (term.is(Op::Iota))
            return {{number(0)}, [](const Values& coordinates, Term) { return coordinates[0]; }};
        const Symbolic source = meaning(
            term.is(Op::Length) ? Length::of(term).array : source_of(term), environment, when);
        Shape shape = source.shape;
        switch (term.op()) {
        case Op::Length: return constant(shape[Length::of(term).dimension.payload()]);
        case Op::Replicate:
            shape.insert(shape.begin(), number(0));
            return {shape, [=](const Values& coordinates, Term asked) {
                        return source.at(values_of(Terms(coordinates).subspan(1)), asked);
                    }};
        case Op::Transpose:
            std::swap(shape[0], shape[1]);
            return {shape, [=](Values coordinates, Term asked) {
                        std::swap(coordinates[0], coordinates[1]);
                        return source.at(coordinates, asked);
                    }};
        case Op::At: {
            const int64_t d = At::of(term).dimension.payload();
            need(is_below(number(2), shape[d]), when);
            return part_at(source, d, number(2));
        }
        case Op::Slice: {
            const int64_t d = Slice::of(term).dimension.payload();
            const Range range{number(2), number(3)};
            need(both(both(0 <= range.begin, range.begin <= range.end), range.end <= shape[d]),
                 when);
            shape[d] = range.extent();
            return {shape, [=](Values coordinates, Term asked) {
                        coordinates[d] = coordinates[d] + range.begin;
                        return source.at(coordinates, asked);
                    }};
        }
        default:
            shape.resize(term.arity() - 1);
            for (size_t d = 0; d < shape.size(); d++) shape[d] = number(d + 1);
            return reshaped(source, shape, when);
        }
    }

    Symbolic meaning(Term term, const Environment& environment, Term when) {
        if (term.is(Op::Var)) return variable(term, environment, when);
        if (term.is(Op::Map)) return map(term, environment, when);
        if (term.is(Op::With)) return updated(term, environment, when);
        if (const auto call = Apply::match(term)) {
            std::vector<Symbolic> arguments;
            for (const Term each : call->arguments)
                arguments.push_back(meaning(each, environment, when));
            return applied(call->function, arguments, environment, when);
        }
        if (is_array_op(term.op())) return view(term, environment, when);
        Values operands;
        for (const Term each : term.operands()) operands.push_back(scalar(each, environment, when));
        return constant(plain(with_operands(term, operands)));
    }

    const RuleInstance& instance_;
    Context& context_;
    Term truth_;
    Term needed_ = truth_;
    Term axioms_ = truth_;
    TermMap<Values> dependencies_ = dependencies_in(instance_);
    int unknowns_ = 0;
};

}  // namespace

bool is_elementwise(const RuleInstance& instance) {
    const Term all = list(instance.pattern.context(),
                          std::array{instance.pattern, instance.replacement, instance.guard});
    // An unknown function cannot be handed a row, nor can an array's sizes vary with a parameter.
    for (const auto& [variable, parameters] : dependencies_in(instance)) {
        if (rank_of(variable) > 0 || std::ranges::any_of(parameters, rank_of)) return false;
    }
    return std::ranges::none_of(post_order(all), [](Term each) {
        const bool is_known = is_view(each.op()) || each.is(Op::Map) || each.is(Op::With) ||
                              each.is(Op::Lambda) || each.is(Op::Apply) || each.is(Op::Length);
        return is_array_op(each.op()) && !is_known;
    });
}

Query array_obligation(const RuleInstance& instance) {
    if (is_elementwise(instance)) return Semantics(instance).query();
    const Term truth = instance.pattern.context().truth(true);
    return {truth, truth, negation(truth)};
}

}  // namespace pleat
