#include "passes/arrays/normalise.h"

#include <fmt/format.h>

#include "passes/arrays/conversions.h"
#include "passes/arrays/environment.h"

namespace pleat {
namespace {

constexpr int most_nested_views = 2000;
constexpr int deepest_call = 2000;
constexpr int deepest_function = 32;

int view_depth(Term view) {
    int depth = 0;
    for (; is_view(view.op()); depth++) view = source_of(view);
    return depth;
}

// Goes through the old code once, in the order in which it runs, and writes the new.
class Normaliser {
public:
    Normaliser(Compilation& compilation, UsersOperators operators)
        : compilation_(compilation), context_(compilation.context()), operators_(operators) {}

    Body top_level() {
        return out_.body([&] {
            for (const Parameter& input : compilation_.pipeline.inputs) {
                for (const Term size : input.shape) compilation_.facts().assume(0 <= size);
            }
            for (const Term item : pleat::top_level(compilation_.pipeline).items) add(item);
            return Values();
        });
    }

private:
    void add(Term item) {
        switch (item.op()) {
        case Op::Bind: return add_binding(Bind::of(item));
        case Op::Check: return out_.check(Check::of(with_values(item)));
        case Op::Define: return add_stage(item);
        case Op::Emit: {
            const auto [output, parts] = EmitOp::of(item);
            return out_.add(EmitOp{output, each_value(parts)}.term());
        }
        default: out_.add(with_values(item));
        }
    }

    void add_binding(const Bind& bind) {
        const Terms binders = bind.binders;
        if (binders.size() == 1 && (bind.value.is(Op::Read) || bind.value.is(Op::Part)) &&
            find_all(bind.value, Op::Read).size() == 1)
            out_.read_name = binders.front();
        const Values results = namer_.near(binders.empty() ? Term() : variable_of(binders.front()),
                                           [&] { return values(bind.value, binders); });
        out_.read_name = {};
        old_.bind(binders, results);
    }

    // A stage reads only arrays that have names, so a view that it reads keeps its `Bind`.
    void add_stage(Term item) {
        const Define stage = Define::of(item);
        TermMap<Term> renamed;
        for (const Term variable : free_variables(stage.value)) {
            const Term value = old_.find(variable);
            if (!value || std::ranges::count(stage.coordinates, variable) > 0) continue;
            if (rank_of(variable) > 0 && !value.is(Op::Whole))
                old_.set(variable, named(value, std::array{variable}, "").front());
            renamed[variable] = variable_of(old_.find(variable));
        }
        out_.add(substitute(item, renamed));
    }

    // Computes the operation here. Its results are named after the models, or else the hint.
    Values named(Term operation, Terms models, std::string_view hint) {
        Values binders = binders_for(operation, [&](size_t result, Type type) {
            return namer_.variable(
                models.empty() ? context_.fresh(hint, type) : variable_of(models[result]), type);
        });
        // A result keeps the sizes that it was given. Those of a filter name its count.
        for (size_t i = models.size(); i-- > 0;) {
            if (rank_of(models[i]) == 0) old_.set(models[i], binders[i]);
            if (models[i].is(Op::Whole))
                binders[i] = whole(variable_of(binders[i]), old_.sizes_of(models[i]));
        }
        out_.add(binding(binders, operation));
        if (is_count(operation, binders.size() - 1))
            compilation_.facts().assume(0 <= binders.back());
        return binders;
    }

    // Values.

    Term value(Term term) {
        if (term.is(Op::List)) return with_values(term);
        return rank_of(term) > 0 || is_array_op(term.op()) ? values(term, {}).front()
                                                           : out_.simplified(old_.scalar(term));
    }
    Values each_value(Terms terms) {
        Values all = values_of(terms);
        for (Term& each : all) each = value(each);
        return all;
    }
    Term with_values(Term node) { return with_operands(node, each_value(node.operands())); }

    // Adds the items that compute the term. New results are named after `models`.
    Values values(Term term, Terms models) {
        if (!is_array_op(term.op())) return {old_.scalar(term)};
        if (is_view(term.op())) return {view(term)};
        switch (term.op()) {
        case Op::Length: return {length_of(value(Length::of(term).array))};
        case Op::Body: return inlined(term);
        case Op::Apply: return call(Apply::of(term));
        case Op::Branch: return branch(term, models);
        case Op::Higher:
            if (operators_ == UsersOperators::Expand) return expanded(term, models);
            [[fallthrough]];
        default:
            const Term done = operation(term);
            return namer_.near(models.empty() ? first_parameter(term) : Term(),
                               [&] { return named(done, models, result_name(term)); });
        }
    }

    Term operation(Term term) {
        switch (term.op()) {
        case Op::Running: return completed(openings_.at(term));
        case Op::Sweep: return sweep(term);
        case Op::With: return with_values(term);
        case Op::Repeat: {
            const Repeat loop = Repeat::of(term);
            const Range range{value(loop.range.begin), value(loop.range.end)};
            const Values first = each_value(loop.initial);
            return Repeat{function(loop.function, range), first, range}.term();
        }
        case Op::Higher:
        case Op::Accumulate: {
            const Apply use = Apply::of(term);
            Values operands = each_value(use.arguments);
            operands.insert(operands.begin(), function(use.function));
            return with_operands(term, operands);
        }
        default: return sweep(as_sweep(with_arrays_computed(term)));
        }
    }

    Term view(Term term) {
        if (term.is(Op::Whole)) return old_.find(variable_of(term));
        const Term result = with_each_operand(term, [&](Term operand, Sort sort) {
            return sort == Sort::Index ? old_.size(operand) : value(operand);
        });
        if (const auto at = At::match(result); at && at->dimension.is_constant(0))
            return rank_of(term) == 0 ? out_.element_of(at->array, {at->index})
                                      : place_at(at->array, at->index);
        if (view_depth(result) > most_nested_views)
            namer_.fail(fmt::format("views are nested more than {} deep", most_nested_views),
                        "copy one with map");
        return result;
    }

    // Functions.

    Values inlined(Term body) {
        const Body parts = Body::of(body);
        for (const Term item : parts.items) add(item);
        return each_value(parts.results);
    }

    Values call(const Apply& call) {
        const Values arguments = each_value(call.arguments);
        if (++calls_ > deepest_call)
            namer_.fail(fmt::format("functions are nested more than {} deep", deepest_call));
        out_.require_room();
        const auto [parameters, body] = Lambda::of(call.function);
        old_.bind(parameters, arguments);
        Values results = inlined(body);
        calls_--;
        return results;
    }

    Values expanded(Term use, Terms models) {
        if (++calls_ > deepest_call)
            namer_.fail(fmt::format("the operator '{}' expands without end", use.name()));
        Values results = values(expansion_of(compilation_.pipeline, use), models);
        calls_--;
        return results;
    }

    // With a range, the first parameter counts through it.
    Term function(Terms binders, std::optional<Range> range, const std::function<Values()>& fill) {
        if (++functions_ > deepest_function)
            namer_.fail(
                fmt::format("array operations are nested more than {} deep", deepest_function),
                "compute inner ones first, with let");
        Values own;
        for (const Term binder : binders) {
            const Term variable = namer_.variable(variable_of(binder), binder.type());
            old_.set(variable_of(binder), own.emplace_back(whole(variable, old_.sizes_of(binder))));
        }
        const Body inside = out_.body([&] {
            if (range) compilation_.facts().assume(range->holds(own.front()));
            return fill();
        });
        functions_--;
        return Function{own, inside}.term(context_);
    }

    Term function(Term term, std::optional<Range> range = std::nullopt) {
        const Lambda lambda = Lambda::of(term);
        return function(lambda.parameters, range, [&] { return inlined(lambda.body); });
    }

    // Branches and sweeps.

    Values branch(Term term, Terms models) {
        const auto [written, first, second] = Branch::of(term);
        const Term condition = old_.size(written);
        const Term decided = out_.simplified(condition);
        if (decided.is(Op::Const)) return inlined(decided.is_constant(1) ? first : second);
        const auto arm = [&](Term holds, Term body) {
            return out_.body([&] {
                compilation_.facts().assume(holds);
                return inlined(body);
            });
        };
        const Body then = arm(decided, first);
        const Body otherwise = arm(negation(decided), second);
        if (std::optional<Values> chosen = as_selects(decided, then, otherwise)) return *chosen;
        return named(with_operands(term, std::array{condition, then.term(context_),
                                                    otherwise.term(context_)}),
                     models, result_name(term));
    }

    // The operation over variables that stand for its arrays, which are computed here.
    Term with_arrays_computed(Term operation) {
        return with_each_operand(operation, [&](Term operand, Sort sort) {
            if (sort != Sort::Array) return operand;
            const Term variable = context_.fresh("%", operand.type());
            old_.set(variable, value(operand));
            return variable;
        });
    }

    // A sink or scan with those operands done that are the same throughout the sweep.
    Term opening(Term sink) {
        if (sink.is(Op::Each) || sink.is(Op::Kept)) return sink;
        if (const auto write = Scattered::match(sink))
            return Scattered{value(write->array), write->index, write->value}.term();
        Reduction fold = Reduction::of(sink);
        fold.neutral = each_value(fold.neutral);
        if (fold.bins) fold.bins = old_.size(fold.bins);
        fold.function = function(fold.function);
        return fold.term();
    }

    Term completed(Term sink) {
        if (sink.is(Op::Each) || sink.is(Op::Kept)) return with_values(sink);
        if (const auto write = Scattered::match(sink))
            return Scattered{write->array, value(write->index), value(write->value)}.term();
        Reduction fold = Reduction::of(sink);
        fold.values = each_value(fold.values);
        if (fold.index) fold.index = value(fold.index);
        return fold.term();
    }

    Term sweep(Term term) {
        const SweepOp sweep = SweepOp::of(term);
        Function step = Function::of(sweep.function);
        for (Term& sink : step.body.results) sink = opening(sink);
        for (const Term item : step.body.items) {
            if (binds_result_of(item, Op::Running))
                openings_[value_of(item)] = opening(value_of(item));
        }
        const Term width = old_.size(sweep.width);
        const auto fill = [&] {
            for (const Term item : step.body.items) add(item);
            for (Term& sink : step.body.results) sink = completed(sink);
            return step.body.results;
        };
        return SweepOp{function(step.parameters, Range{context_.index(0), width}, fill), width}
            .term();
    }

    Compilation& compilation_;
    Context& context_;
    UsersOperators operators_;
    Namer namer_{compilation_.pipeline};
    Sharer out_{compilation_, namer_};
    Environment old_{compilation_, out_, [this](Term term) { return value(term); }};
    Meanings openings_;
    int calls_ = 0;
    int functions_ = 0;
};

}  // namespace

void normalise(Compilation& compilation, UsersOperators operators) {
    const Body body = Normaliser(compilation, operators).top_level();
    compilation.pipeline.body =
        block(compilation.context(), without_unused(compilation.context(), body).items);
}

}  // namespace pleat
