// Runs all the iterations of a vectorised loop at once, one in each lane. Rules set apart the case
// in which the loop fills its lanes, and turn each branch that differs between lanes into
// predicates. What is left here is to give vector types to the values that differ.
#include <fmt/format.h>

#include <algorithm>

#include "core/compile/steps.h"
#include "core/term/evaluate.h"
#include "passes/passes.h"

namespace pleat {
namespace {

// A rule that took statements off a long block one by one would copy the rest each time.
Term in_halves(Term statements) {
    const Terms all = statements.operands();
    if (all.size() <= 2) return statements;
    Context& context = statements.context();
    const size_t half = all.size() / 2;
    return make(Op::Block, {block(context, all.first(half)), block(context, all.subspan(half))});
}

// The stores inside a branch may change what its condition read.
Term with_condition_named(If branch) {
    const Term mask = branch.condition.context().fresh("mask", branch.condition.type());
    const Term condition = std::exchange(branch.condition, mask);
    return let(mask, condition, branch.term());
}

// It is a warning if a directive marked the loop, which only then has a place of its own.
void report(Compilation& compilation, Term counter, std::string_view text) {
    compilation.remark(counter, fmt::format("the loop '{}' {}", counter.name(), text));
    compilation.remarks.back().is_warning = compilation.pipeline.declared_at.contains(counter);
}

class Widener {
public:
    Widener(Compilation& compilation, Term counter, Term first, int lanes)
        : compilation_(compilation),
          context_(compilation.context()),
          counter_(counter),
          first_(first),
          lanes_(lanes) {
        vectors_[counter] = ramp(first, context_.index(1), lanes);
    }

    std::string obstacle;  // Set if the statement cannot be widened.

    Term statement(Term node) {
        while (const Term converted = if_converted(node)) node = converted;
        switch (node.op()) {
        case Op::Store: {
            const auto [array, position, value, predicate] = Store::of(node);
            return store(array, wide(position), wide(value), wide(predicate));
        }
        case Op::Prefetch: return for_first_lane(Prefetch::of(node));
        case Op::Let: return binding(Let::of(node));
        case Op::If: return branch(If::of(node));
        case Op::Check: {
            Check check = Check::of(node);
            for (const Term value : check.values)
                require_uniform(value, "a check reports a value that differs between lanes");
            check.condition = expression(check.condition);
            return check.term();
        }
        case Op::For:
            for (const Term bound : {Loop::of(node).range.begin, Loop::of(node).range.end})
                require_uniform(bound, "the range of an inner loop differs between lanes");
            return with_body(node, statement(body_of(node)));
        case Op::Block: {
            std::vector<Term> items;
            for (const Term each : node.operands()) items.push_back(statement(each));
            return block(context_, items);
        }
        default: obstacle = fmt::format("it holds '{}'", info(node.op()).spelling); return node;
        }
    }

private:
    bool varies(Term term) { return expression(term).type().is_vector(); }
    void require_uniform(Term term, std::string_view problem) {
        if (varies(term)) obstacle = problem;
    }

    Term widened(Term term) const {
        return term.type().is_vector() ? term : broadcast(term, lanes_);
    }
    Term wide(Term term) { return widened(expression(term)); }

    // Stays a scalar if it is the same in every lane.
    Term expression(Term term) {
        if (term.type().is_vector()) {
            obstacle = "it already holds vectors";
            return broadcast(like(lane_of(term, context_.index(0)), 0), lanes_);
        }
        return transform(term, nullptr, [&](Term node) {
            if (node.is(Op::Var)) return vectors_.contains(node) ? vectors_.at(node) : node;
            const auto is_vector = [](Term each) { return each.type().is_vector(); };
            if (std::ranges::none_of(node.operands(), is_vector)) return node;
            std::vector<Term> operands;
            for (const Term each : node.operands())
                operands.push_back(each.type().is_array() ? each : widened(each));
            return context_.make(node.op(), Type(node.elem(), lanes_), operands, node.payload());
        });
    }

    // A hint for each lane would cost more than it saves.
    Term for_first_lane(const Prefetch& hint) {
        const Term element = substitute(hint.element, counter_, first_);
        if (!varies(element)) return Prefetch{element}.term();
        report(compilation_, counter_,
               "drops a prefetch, of a place that data decides in each lane");
        return nothing(context_);
    }

    Term binding(const Let& scalar) {
        const Term value = expression(scalar.value);
        const Term variable = context_.variable(scalar.variable.symbol(), value.type());
        vectors_[scalar.variable] = variable;
        const Term body = statement(scalar.body);
        vectors_.erase(scalar.variable);
        return let(variable, value, body);
    }

    Term branch(const If& choice) {
        const Term condition = expression(choice.condition);
        if (condition.type().is_vector())
            obstacle = "a branch that differs between lanes cannot become a mask";
        return if_then(condition, statement(choice.then), statement(choice.otherwise));
    }

    // One step towards a statement with no branch that differs between lanes. Null if none is left
    // to take at its root.
    Term if_converted(Term node) {
        const auto choice = If::match(node);
        if (!choice || !varies(choice->condition)) return {};
        if (choice->condition.reads_memory()) return with_condition_named(*choice);
        return is_nothing(choice->otherwise) ? masked(choice->condition, choice->then)
                                             : sink(context_.truth(true), node);
    }

    Term masked(Term mask, Term body) {
        if (const auto inner = If::match(body)) {
            const auto [condition, then, otherwise] = *inner;
            if (condition.reads_memory()) return if_then(mask, with_condition_named(*inner));
            if (!varies(condition))
                return if_then(condition, if_then(mask, then), if_then(mask, otherwise));
        }
        if (auto named = Let::match(body); named && named->value.reads_memory() &&
                                           named->value.elem() == Elem::Index &&
                                           !named->value.is(Op::Load)) {
            // The value is checked to fit, and a lane that is off computes it from zeros.
            named->value = select(mask, named->value, like(named->value, 0));
            body = named->term();
        }
        return sink(mask, body.is(Op::Block) ? in_halves(body) : with_loads_named(mask, body));
    }

    Term sink(Term mask, Term body) {
        return rewritten_once(compilation_, step_rules("vectorize.masks"), if_then(mask, body));
    }

    // Each name stands for the masked load, which takes its place again as the statement is
    // widened.
    Term with_loads_named(Term mask, Term node) {
        if (const auto hint = Prefetch::match(node))
            return Prefetch{with_loads_named(mask, hint->element)}.term();
        const auto named = [&](Term load) {
            const Term name = context_.fresh("loaded", load.type());
            const Term sunk = sink(mask, let(name, load, nothing(context_)));
            if (!sunk) return load;
            vectors_[name] = wide(Let::of(sunk).value);
            return name;
        };
        std::vector<Term> operands(node.operands().begin(), node.operands().end());
        for (Term& each : operands) {
            if (!is_statement(each)) each = transform(each, Op::Load, named);
        }
        return with_operands(node, operands);
    }

    Compilation& compilation_;
    Context& context_;
    Term counter_;
    Term first_;
    int lanes_;
    TermMap<Term> vectors_;
};

// The loop has one iteration for each lane.
Term widened(Compilation& compilation, const Loop& loop, int lanes) {
    const Term first = compilation.context().fresh(fmt::format("{}.first", loop.variable.name()));
    Widener widener(compilation, loop.variable, first, lanes);
    const Term body = widener.statement(loop.body);
    if (widener.obstacle.empty()) return let(first, loop.range.begin, body);
    report(compilation, loop.variable, "stays scalar: " + widener.obstacle);
    return serial_loop(loop.variable, loop.range, loop.body);
}

}  // namespace

void vectorize(Compilation& compilation) {
    const std::function<Term(Term)> visit = [&](Term statement) {
        const Term loop = compilation.rewrite_inside(statement, Op::For, visit);
        const Term request = Loop::of(loop).has(Attribute::Vectorized);
        if (!request) return loop;
        const Term versions = rewritten_once(compilation, step_rules("vectorize.loops"), loop);
        return compilation.rewrite(versions, Op::For, [&](Term version) {
            const auto lanes = static_cast<int>(request.operand().payload());
            const Loop each = Loop::of(version);
            return each.has(Attribute::Parallel) ? widened(compilation, each, lanes) : version;
        });
    };
    compilation.pipeline.body = compilation.rewrite(compilation.pipeline.body, Op::For, visit);
}

}  // namespace pleat
