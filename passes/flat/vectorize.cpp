// Runs all the iterations of a vectorised loop at once, one in each lane. A branch that differs
// between lanes becomes a predicate on the loads and stores inside it.
#include <fmt/format.h>

#include <algorithm>

#include "core/term/evaluate.h"
#include "passes/analysis/full_loop.h"
#include "passes/passes.h"

namespace pleat {
namespace {

class Widener {
public:
    Widener(const Loop& loop, int lanes)
        : context_(loop.variable.context()), lanes_(lanes), active_(context_.truth(true, lanes)) {
        vectors_[loop.variable] = ramp(loop.range.begin, context_.index(1), lanes);
    }

    std::string obstacle;  // Set if the statement cannot be widened.

    Term statement(Term node) {
        switch (node.op()) {
        case Op::Store: {
            const auto [array, position, value, predicate] = Store::of(node);
            return store(array, wide(position), wide(value), both(active_, wide(predicate)));
        }
        case Op::Let: return binding(node);
        case Op::If: return branch(node);
        case Op::Check: {
            const Check check = Check::of(node);
            for (const Term value : check.values)
                require_uniform(value, "a check reports a value that differs between lanes");
            const Term holds = expression(check.condition);
            return with_operand(node, position_of(Op::Check, "condition"),
                                active_.is_constant(1) ? holds : implies(active_, widened(holds)));
        }
        case Op::For:
            require_uniform(Loop::of(node).range.begin,
                            "the range of an inner loop differs between lanes");
            require_uniform(Loop::of(node).range.end,
                            "the range of an inner loop differs between lanes");
            return with_body(node, statement(body_of(node)));
        case Op::Block: {
            std::vector<Term> items;
            for (const Term each : node.operands()) items.push_back(statement(each));
            return block(context_, items);
        }
        case Op::Prefetch: return nothing(context_);
        default: obstacle = fmt::format("it holds '{}'", info(node.op()).spelling); return node;
        }
    }

private:
    void require_uniform(Term term, std::string_view problem) {
        if (expression(term).type().is_vector()) obstacle = problem;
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
            const bool is_masked = node.is(Op::Load) && !active_.is_constant(1);
            if (!is_masked && std::ranges::none_of(node.operands(), [](Term each) {
                    return each.type().is_vector();
                }))
                return node;
            if (const auto scalar = Load::match(node))
                return load(scalar->array, widened(scalar->position),
                            both(active_, widened(scalar->predicate)));
            std::vector<Term> operands;
            for (const Term each : node.operands()) operands.push_back(widened(each));
            return context_.make(node.op(), Type(node.elem(), lanes_), operands, node.payload());
        });
    }

    Term binding(Term node) {
        const Let scalar = Let::of(node);
        const Term value = expression(scalar.value);
        const Term variable = context_.variable(scalar.variable.symbol(), value.type());
        vectors_[scalar.variable] = variable;
        return let(variable, value, statement(node.last()));
    }

    Term branch(Term node) {
        const If choice = If::of(node);
        const Term condition = expression(choice.condition);
        if (!condition.type().is_vector())
            return if_then(condition, statement(choice.then), statement(choice.otherwise));
        // The stores inside may change what the condition read.
        const Term mask = context_.fresh("mask", condition.type());
        const Term outer = active_;
        active_ = both(outer, mask);
        const Term then = statement(choice.then);
        active_ = both(outer, negation(mask));
        const Term otherwise = statement(choice.otherwise);
        active_ = outer;
        return let(mask, condition, block({then, otherwise}));
    }

    Context& context_;
    int lanes_;
    Term active_;
    TermMap<Term> vectors_;
};

}  // namespace

void vectorize(Compilation& compilation) {
    const std::function<Term(Term)> visit = [&](Term statement) {
        Loop loop = Loop::of(compilation.rewrite_inside(statement, Op::For, visit));
        if (!loop.has(Attribute::Vectorized)) return loop.term();
        const auto lanes = static_cast<int>(loop.has(Attribute::Vectorized).operand().payload());
        const Term scalar = serial_loop(loop.variable, loop.range, loop.body);
        if (lanes == 1) return scalar;
        return when_full(compilation, loop, lanes, [&] {
            const Term first =
                compilation.context().fresh(fmt::format("{}.first", loop.variable.name()));
            Widener widener({loop.variable, {first, loop.range.end}, loop.attributes, loop.body},
                            lanes);
            const Term body = widener.statement(loop.body);
            if (widener.obstacle.empty()) return let(first, loop.range.begin, body);
            compilation.remark(loop.variable, fmt::format("the loop '{}' stays scalar: {}",
                                                          loop.variable.name(), widener.obstacle));
            return scalar;
        });
    };
    compilation.pipeline.body = compilation.rewrite(compilation.pipeline.body, Op::For, visit);
}

}  // namespace pleat
