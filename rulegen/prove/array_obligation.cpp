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

Symbolic iota(Term size) {
    return {{size}, [](const Values& coordinates, Term) { return coordinates.front(); }};
}

Symbolic part_at(const Symbolic& whole, int64_t dimension, Term index) {
    Shape shape = whole.shape;
    shape.erase(shape.begin() + dimension);
    return {shape, [=](Values coordinates, Term when) {
                coordinates.insert(coordinates.begin() + dimension, index);
                return whole.at(coordinates, when);
            }};
}

// What a reduction, scan, scatter, histogram or filter gives depends only on what it is fed, so it
// is an unknown function that two of them share if they are fed the same.
struct Fold {
    Op sink;
    Values fed;  // Its sizes, operator and first values, and what it takes at any one step.
    Term result;
    Term count;  // Of a filter's result.
};

// The sink or scan that does the operation's work in a sweep. Any other operator stays.
Op sink_for(Op op) {
    switch (op) {
    case Op::Reduce: return Op::Total;
    case Op::Scan: return Op::Running;
    case Op::Hist: return Op::Binned;
    case Op::Scatter: return Op::Scattered;
    case Op::Filter: return Op::Kept;
    default: return op;
    }
}

bool is_fold(Term term) {
    return sink_for(term.op()) != term.op();
}

// Unlike `==`, this tells the two zeros apart, and holds of NaN.
Term identical(Term a, Term b) {
    if (!floats.has(a.elem())) return eq(a, b);
    const Elem bits = a.elem() == Elem::F32 ? Elem::U32 : Elem::U64;
    return eq(a.context().make(Op::ToBits, bits, {a}), a.context().make(Op::ToBits, bits, {b}));
}

Term only_if(Term condition, Term value) {
    return select(condition, value, value.context().constant({value.elem(), 0}));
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

        is_in_replacement_ = true;
        const Symbolic right = meaning(instance_.replacement, {}, truth_);
        require_equal(left.shape, right.shape, truth_);
        const Term after = right.at(point, is_inside);
        const Term value = only_if(is_inside, before);
        const Term different =
            value.elem() == Elem::Bool ? negation(value) : cast(value.elem(), eq(value, 0));
        return {both(hypothesis, axioms_), value,
                select(needed_, only_if(is_inside, after), different)};
    }

private:
    Term unknown(std::string_view name, Elem elem = Elem::Index) {
        return context_.variable(fmt::format("{}'{}", name, unknowns_++), elem);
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
        return stacked(width, row_at, when);
    }

    // Every row must exist, whichever are asked for, and all must have one shape.
    Symbolic stacked(Term width, const std::function<Symbolic(Term index, Term when)>& row_at,
                     Term when) {
        Shape shape = row_at(unknown("row"), when).shape;
        require_equal(shape, row_at(unknown("row"), when).shape, when);
        shape.insert(shape.begin(), width);
        return {shape, [=](const Values& coordinates, Term asked) {
                    return row_at(coordinates[0], asked)
                        .at(values_of(Terms(coordinates).subspan(1)), asked);
                }};
    }

    // What an operand of a fold gives at `step_`, which is asked only if there is such a step.
    using Feed = std::function<Term(Term operand)>;

    // A fold of the replacement must be fed what one of the pattern is, and then is that one.
    Fold settled(Op sink, const Values& fed, Elem elem) {
        const auto is_alike = [&](const Fold& other) {
            return other.sink == sink &&
                   std::ranges::equal(other.fed, fed, {}, &Term::elem, &Term::elem);
        };
        const auto partner = std::ranges::find_if(unpaired_, is_alike);
        if (is_in_replacement_ && partner != unpaired_.end()) {
            Fold paired = *partner;
            unpaired_.erase(partner);
            for (size_t i = 0; i < fed.size(); i++) need(identical(paired.fed[i], fed[i]), truth_);
            return paired;
        }
        if (is_in_replacement_) need(context_.truth(false), truth_);
        return unpaired_.emplace_back(Fold{sink, fed, unknown("fold", elem), unknown("count")});
    }

    Symbolic folded(Term term, Term width, const Feed& feed) {
        const Op sink = sink_for(term.op());
        const Term is_step = is_below(step_, width);
        Values fed{width};
        Shape shape;
        if (sink == Op::Kept) {
            const Term value = feed(term.last());
            const Term passes =
                term.is(Op::Kept)
                    ? feed(Kept::of(term).condition)
                    : applied(function_of(term), {constant(value)}, {}, is_step).at({}, is_step);
            fed.insert(fed.end(), {both(is_step, passes), only_if(both(is_step, passes), value)});
        } else if (sink == Op::Scattered) {
            const auto [array, index, value] = Scattered::of(term);
            const Symbolic old = meaning(array, {}, truth_);
            shape = old.shape;
            const Term is_place = is_below(step_, shape.front());
            fed.insert(fed.end(), {shape.front(), only_if(is_place, old.at({step_}, is_place)),
                                   only_if(is_step, feed(index)), only_if(is_step, feed(value))});
        } else {
            const Reduction fold = Reduction::of(term);
            if (sink == Op::Running) shape = {width};
            if (fold.bins) {
                shape = {scalar(fold.bins, {}, truth_)};
                need(0 <= shape.front(), truth_);
                fed.insert(fed.end(), {shape.front(), only_if(is_step, feed(fold.index))});
            }
            const Term neutral = scalar(fold.neutral.front(), {}, truth_);
            fed.insert(fed.end(), {neutral, combination(fold.function, neutral.elem()),
                                   only_if(is_step, feed(fold.values.front()))});
        }
        const Fold fold = settled(sink, fed, fed.back().elem());
        if (sink == Op::Kept) shape = {fold.count};
        return {shape, [this, result = fold.result](const Values& coordinates, Term) {
                    return coordinates.empty() ? result : call(result, coordinates);
                }};
    }

    // Of any two values. The pattern may never combine those, so it does not show that it can.
    Term combination(Term function, Elem elem) {
        const Term when = context_.truth(is_in_replacement_);
        const auto any = [&](std::string_view side) {
            return constant(context_.variable(fmt::format("{}'{}", side, name_of(elem)), elem));
        };
        return applied(function, {any("left"), any("right")}, {}, when).at({}, when);
    }

    // It is in no function, so it has one meaning wherever it is mentioned.
    Symbolic fold_of_arrays(Term term) {
        if (folds_.contains(term)) return folds_.at(term);
        const Term last = term.last().is(Op::List) ? term.last().operand() : term.last();
        const Term width = meaning(last, {}, truth_).shape.front();
        const Symbolic result = folded(term, width, [&](Term array) {
            const Symbolic input = meaning(array, {}, truth_);
            need(eq(input.shape.front(), width), truth_);
            return input.at({step_}, is_below(step_, width));
        });
        return folds_[term] = result;
    }

    Symbolic sweep(Term term) {
        const Function step = Function::of(function_of(term));
        const Term width = scalar(SweepOp::of(term).width, {}, truth_);
        need(0 <= width, truth_);
        // Each name of the sweep, as an array with an element for each step.
        Environment columns{{step.parameters.front().symbol(), iota(width)}};
        const auto at_step = [this, width](const Environment& known, Term value, Term index,
                                           Term when) {
            Environment names;
            for (const auto& [name, column] : known) names[name] = part_at(column, 0, index);
            return meaning(value, names, both(when, is_below(index, width)));
        };
        const Feed feed = [&](Term value) {
            return at_step(columns, value, step_, truth_).at({}, is_below(step_, width));
        };
        for (const Term scan : step.body.items) {
            const Symbolic prefixes = folded(value_of(scan), width, feed);
            columns[binders_of(scan).front().symbol()] = prefixes;
        }
        const Term sink = step.body.results.front();
        if (!sink.is(Op::Each)) return folded(sink, width, feed);
        return stacked(
            width,
            [=](Term index, Term when) {
                return at_step(columns, Each::of(sink).value, index, when);
            },
            truth_);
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
        if (term.is(Op::Iota)) return iota(number(0));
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
        if (term.is(Op::Sweep)) return sweep(term);
        if (is_fold(term)) return fold_of_arrays(term);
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
    Term step_ = context_.variable("step'");  // Any one, the same for all folds.
    bool is_in_replacement_ = false;
    std::vector<Fold> unpaired_;
    TermMap<Symbolic> folds_;
};

std::vector<Term> parts_of(const RuleInstance& instance) {
    return post_order(list(instance.pattern.context(),
                           std::array{instance.pattern, instance.replacement, instance.guard}));
}

bool is_beyond_elements(Term term) {
    const bool is_known = is_view(term.op()) || term.is(Op::Map) || term.is(Op::With) ||
                          term.is(Op::Lambda) || term.is(Op::Apply) || term.is(Op::Length);
    return is_array_op(term.op()) && !is_known;
}

// The model has folds of scalars, each of which runs once.
bool is_beyond_model(Term term) {
    if (term.is(Op::Lambda)) return std::ranges::any_of(post_order(term), is_fold);
    switch (sink_for(term.op())) {
    case Op::Total:
    case Op::Running:
    case Op::Binned: {
        const Items neutral = Reduction::of(term).neutral;
        return neutral.size() > 1 || rank_of(neutral.front()) > 0;
    }
    case Op::Scattered: return rank_of(array_of(term)) > 1;
    case Op::Kept: return rank_of(term.last()) > (is_fold(term) ? 1 : 0);
    case Op::Sweep:
    case Op::Body:
    case Op::Bind:
    case Op::Each: return false;
    default: return is_beyond_elements(term);
    }
}

bool has_model(const RuleInstance& instance) {
    // An unknown function cannot be handed a row, nor can an array's sizes vary with a parameter.
    for (const auto& [variable, parameters] : dependencies_in(instance)) {
        if (rank_of(variable) > 0 || std::ranges::any_of(parameters, rank_of)) return false;
    }
    return std::ranges::none_of(parts_of(instance), is_beyond_model);
}

}  // namespace

bool is_elementwise(const RuleInstance& instance) {
    return has_model(instance) && std::ranges::none_of(parts_of(instance), is_beyond_elements);
}

Query array_obligation(const RuleInstance& instance) {
    if (has_model(instance)) return Semantics(instance).query();
    const Term truth = instance.pattern.context().truth(true);
    return {truth, truth, negation(truth)};
}

}  // namespace pleat
