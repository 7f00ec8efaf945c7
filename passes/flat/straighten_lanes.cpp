// Takes quotients and remainders of the counter out of vectorised loops, so that neighbouring lanes
// do the same thing to neighbouring elements. It also converts the counter to floats in 32 bits.
#include <fmt/format.h>

#include <algorithm>

#include "core/reason/bounds.h"
#include "passes/flat/marks.h"
#include "passes/flat/steady_state.h"
#include "passes/passes.h"

namespace pleat {
namespace {

constexpr int64_t most_phases = 4;
constexpr int narrowest_register_bytes = 16;
// Under so many vectors, a circular buffer wraps too often to leave that case scalar.
constexpr int64_t shortest_rare_period = 8;

// The `(counter + offset) / divisor` or `% divisor` in a term, where only the counter changes.
std::vector<Term> divisions_of_counter(Term term, const Loop& loop) {
    std::vector<Term> found =
        post_order(term, [](Term each) { return each.contains(bit(Op::Div) | bit(Op::Mod)); });
    std::erase_if(found, [&](Term each) {
        if (!(each.is(Op::Div) || each.is(Op::Mod)) || each.type() != Elem::Index ||
            each.reads_memory() || uses(each.right(), loop.variable))
            return true;
        const std::optional<Linear> line = linear_in(each.left(), loop.variable);
        return !line || line->coefficient != 1;
    });
    return found;
}

Term all_positions(Term statement) {
    std::vector<Term> positions;
    for (const Op access : {Op::Load, Op::Store}) {
        for (const Term each : find_all(statement, access))
            positions.push_back(operand_of_sort(each, Sort::Index));
    }
    return list(statement.context(), positions);
}

Term all_conditions(Term statement) {
    std::vector<Term> conditions;
    for (const Term each : find_all(statement, Op::Select))
        conditions.push_back(Select::of(each).condition);
    return list(statement.context(), conditions);
}

Term in_first_lane(Term term, const Loop& loop) {
    return substitute(term, loop.variable, loop.range.begin);
}

// Whether it is only stores, in loops that are the same in every lane.
bool is_straight(Term statement, Term counter) {
    if (statement.is(Op::For)) {
        const Term extent = Loop::of(statement).range.extent();
        return !extent.reads_memory() && !uses(extent, counter) &&
               is_straight(body_of(statement), counter);
    }
    const auto is_item_straight = [&](Term item) { return is_straight(item, counter); };
    return statement.is(Op::Store) ||
           (statement.is(Op::Block) && std::ranges::all_of(statement.operands(), is_item_straight));
}

// Where lanes choose by `x % 2`, or read at `x / 2` from an unknown start, the even and the odd
// ones are better computed apart. Gives 1 if there is no such number.
int64_t phases_of(Compilation& compilation, const Loop& loop) {
    if (!is_straight(loop.body, loop.variable)) return 1;
    const int64_t lanes = loop.copies();
    int widest = 1;
    for (const Term each : find_all(loop.body, Op::Store))
        widest = std::max(widest, byte_width(array_of(each).elem()));
    const auto serves = [&](Term division) {
        const int64_t count = division.right().is(Op::Const) ? division.right().payload() : 0;
        return count > 1 && count <= most_phases && lanes % count == 0 &&
               lanes / count * widest >= narrowest_register_bytes;
    };
    for (const Term each : divisions_of_counter(all_conditions(loop.body), loop)) {
        if (each.is(Op::Mod) && serves(each)) return each.right().payload();
    }
    for (const Term each : divisions_of_counter(all_positions(loop.body), loop)) {
        if (serves(each) &&
            !compilation.simplify(in_first_lane(each.left(), loop) % each.right()).is(Op::Const))
            return each.right().payload();
    }
    return 1;
}

// Each store becomes one for each phase, and the backend interleaves them again.
Term in_phases(const Loop& loop, int64_t phases) {
    Context& context = loop.body.context();
    const Term group = context.fresh(fmt::format("{}.group", loop.variable.name()));
    const std::function<Term(Term)> repeated = [&](Term statement) {
        if (statement.is(Op::For)) return with_body(statement, repeated(body_of(statement)));
        std::vector<Term> items;
        for (const Term item : statement.is(Op::Block) ? statement.operands() : Terms())
            items.push_back(repeated(item));
        for (int64_t phase = 0; statement.is(Op::Store) && phase < phases; phase++)
            items.push_back(
                substitute(statement, loop.variable, loop.range.begin + group * phases + phase));
        return block(context, items);
    };
    return in_lanes(group, loop.copies() / phases, repeated(loop.body));
}

// Terms that have a cheaper form in nearly all vectors, and the test for those vectors.
class Shortcuts {
public:
    explicit Shortcuts(const Loop& loop) : loop_(loop), lanes_(loop.copies()) {
        for (const Term each : divisions_of_counter(all_positions(loop.body), loop)) {
            if (each.is(Op::Mod) && is_testable(each)) unwrap(each);
        }
        for (const Term each : find_all(loop.body, Op::Cast)) {
            if (floats.has(each.elem()) && each.operand().type() == Elem::Index &&
                is_testable(each))
                narrow(each);
        }
    }

    Term where_possible() const {
        if (cheaper_.empty()) return loop_.term();
        const Term body = transform(loop_.body, nullptr, [&](Term each) {
            return cheaper_.contains(each) ? cheaper_.at(each) : each;
        });
        const Term whole = loop_.term();
        return if_then(applies_, with_body(whole, body),
                       seldom_fails_ ? marked(whole, Attribute::Tail) : whole);
    }

private:
    bool is_testable(Term term) const {
        const auto binds_part = [&](Term inner) {
            return std::ranges::any_of(bound_variables(inner),
                                       [&](Term variable) { return uses(term, variable); });
        };
        return uses(term, loop_.variable) && !term.reads_memory() &&
               std::ranges::none_of(post_order(loop_.body, is_statement), binds_part);
    }

    // A vector that does not straddle the end of a circular buffer takes one remainder, and is
    // dense.
    void unwrap(Term remainder) {
        const Term period = remainder.right();
        if (period.is(Op::Const) && period.payload() <= lanes_) return;
        const Term first = in_first_lane(remainder, loop_);
        add(remainder, first + (loop_.variable - loop_.range.begin), first + lanes_ <= period);
        seldom_fails_ &= !period.is(Op::Const) || period.payload() >= lanes_ * shortest_rare_period;
    }

    // Few machines convert vectors of 64-bit integers to floats.
    void narrow(Term conversion) {
        const Term whole = conversion.operand();
        const std::optional<Linear> line = linear_in(whole, loop_.variable);
        if (!line) return;
        Term low = in_first_lane(whole, loop_);
        Term high = substitute(whole, loop_.variable, loop_.range.end - 1);
        if (line->coefficient < 0) std::swap(low, high);
        add(conversion, cast(conversion.elem(), cast(Elem::I32, whole)),
            both(INT32_MIN <= low, high <= INT32_MAX));
    }

    void add(Term term, Term cheaper, Term condition) {
        cheaper_[term] = cheaper;
        applies_ = applies_ ? both(applies_, condition) : condition;
    }

    const Loop& loop_;
    int64_t lanes_;
    TermMap<Term> cheaper_;
    Term applies_;
    bool seldom_fails_ = true;
};

}  // namespace

void straighten_lanes(Compilation& compilation) {
    const std::function<Term(Term)> visit = [&](Term statement) {
        if (!statement.contains(bit(Op::Div) | bit(Op::Mod) | bit(Op::Cast))) return statement;
        const Loop loop = Loop::of(statement);
        if (!loop.has(Attribute::Vectorized))
            return compilation.rewrite_inside(statement, Op::For, visit);
        if (constant_extent(loop.range) != loop.copies() || loop.range.begin.reads_memory())
            return statement;
        const int64_t phases = phases_of(compilation, loop);
        return phases > 1 ? compilation.simplify(in_phases(loop, phases))
                          : Shortcuts(loop).where_possible();
    };
    compilation.pipeline.body = compilation.rewrite(compilation.pipeline.body, Op::For, visit);
}

}  // namespace pleat
