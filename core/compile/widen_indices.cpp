#include "core/compile/widen_indices.h"

#include <algorithm>
#include <utility>

#include "core/compile/magnitudes.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

bool is_index(Term term) {
    return term.elem() == Elem::Index && !term.type().is_array();
}

bool is_quotient(Term term) {
    return is_index(term) && (term.is(Op::Div) || term.is(Op::TDiv));
}

// A position that is accessed is in bounds, so it fits.
bool needs_whole_operands(Term node) {
    return is_lanewise(node.op()) && !is_modular(node) && is_index(node.last());
}

Term fits(Term index) {
    return make(Op::IndexFits, {index});
}

// The marks of IR that was lowered before are not taken on trust.
Term prepared(Term term) {
    const Term unmarked =
        transform(expand_declared(term), Op::IndexWide, [](Term each) { return each.operand(); });
    return canonicalised(unmarked, Collect::No);
}

// Whether it stores, other than in a loop inside it.
bool stores_directly(Term statement) {
    if (!statement.contains(Op::Store) || statement.is(Op::For)) return false;
    return statement.is(Op::Store) || std::ranges::any_of(statement.operands(), stores_directly);
}

class Widener {
public:
    explicit Widener(Compilation& compilation)
        : context_(compilation.context()), ranges_(compilation.facts()), magnitudes_(ranges_) {}

    Term assumed(Term limits) {
        const Term checked =
            visit(check(prepared(limits), "a size is over 2^47, and an index could overflow"));
        ranges_.assume(prepared(limits));
        return checked;
    }
    Term size(Term written) { return written.arity() == 0 ? written : marked(prepared(written)); }
    Term body(Term statement) { return visit(prepared(statement)); }

private:
    enum class Version : uint8_t { Only, Small, Large };

    // In the version for small magnitudes, what can be tested before the loop is taken for granted.
    bool is_within(Term index, Interval range) {
        if (ranges_.of(index).within(range)) return true;
        if (version_ != Version::Small || !magnitudes_.add(index)) return false;
        ranges_.confine(index, counter_range);
        return true;
    }
    bool is_held(Term index) { return is_within(index, machine_range); }

    bool is_plainly_narrow(Term root) {
        const auto is_narrow = [&](Term node) {
            if (!needs_whole_operands(node)) return true;
            return !node.is(Op::IndexFits) && (!is_quotient(node) || ranges_.fits(node)) &&
                   std::ranges::all_of(node.operands(),
                                       [&](Term each) { return ranges_.fits(each); });
        };
        return std::ranges::all_of(post_order(root), is_narrow);
    }

    // The same value, or for an `index` the same low bits.
    Term marked(Term root) {
        if (is_plainly_narrow(root)) return root;
        const std::vector<Term> order = post_order(root);
        TermMap<Term> wide;
        const auto takes_wide = [&](Term node) {
            return needs_whole_operands(node) || (wide.contains(node) && is_modular(node));
        };
        for (auto node = order.rbegin(); node != order.rend(); ++node) {
            if (!takes_wide(*node)) continue;
            // The least value over -1 is the one quotient that outgrows its operands.
            const bool outgrows = is_quotient(*node) && !is_held(*node);
            for (const Term each : node->operands()) {
                if (is_index(each) && (outgrows || !is_held(each))) wide[each];
            }
        }
        TermMap<Term> narrow;
        const auto rebuilt = [&](Term node, bool is_whole) {
            std::vector<Term> operands(node.operands().begin(), node.operands().end());
            for (Term& each : operands)
                each = (is_whole && wide.contains(each) ? wide : narrow).at(each);
            return with_operands(node, operands);
        };
        for (const Term node : order) {
            if (wide.contains(node))
                wide[node] = make(Op::IndexWide, {rebuilt(node, takes_wide(node))});
            const Term result = rebuilt(node, needs_whole_operands(node));
            narrow[node] =
                node.is(Op::IndexFits) ? tested(node.operand(), result, narrow) : decided(result);
        }
        return narrow.at(root);
    }

    Term tested(Term value, Term test, const TermMap<Term>& narrow) {
        if (ranges_.fits(value)) return like(test, 1);
        if (!is_quotient(value) || !ranges_.fits(value.left()) || !ranges_.fits(value.right()))
            return test;
        return either(ne(narrow.at(value.left()), INT64_MIN), ne(narrow.at(value.right()), -1));
    }

    static Term decided(Term node) {
        if (node.is(Op::And)) return both(node.left(), node.right());
        const bool holds =
            node.is(Op::Or) && (node.left().is_constant(1) || node.right().is_constant(1));
        return holds ? like(node, 1) : node;
    }

    // Adds a check that the value fits, which counts only where `is_unused` does not hold.
    void require_held(Term value, Term is_unused, std::vector<Term>& checks) {
        if (!is_index(value) || is_held(value)) return;
        Term is_safe = fits(value);
        if (is_unused && !value.type().is_vector())
            is_safe = broadcast(is_safe, is_unused.type().lanes);
        checks.push_back(
            overflow_check(marked(is_unused ? either(is_unused, is_safe) : is_safe), value));
    }

    // A count under zero counts as zero.
    Term held_count(Term count, std::vector<Term>& checks) {
        if (is_held(count)) return count;
        require_held(max(count, 0), {}, checks);
        return max(count, 0);
    }

    Term visit(Term statement) {
        std::vector<Term> checks;
        switch (statement.op()) {
        case Op::Block: return sequence(statement);
        case Op::Let: return binding(Let::of(statement));
        case Op::If: return branch(If::of(statement));
        case Op::For: return versions(Loop::of(statement));
        case Op::Check: {
            const Check check = Check::of(statement);
            const Term holds = marked(check.condition);
            if (holds.is_constant(1)) return nothing(context_);
            std::vector<Term> values;
            for (const Term value : check.values) {
                require_held(value, check.condition, checks);
                values.push_back(marked(value));
            }
            checks.push_back(Check{holds, values, check.message}.term());
            return block(context_, checks);
        }
        case Op::Store: {
            const Store store = Store::of(statement);
            require_held(store.value,
                         store.predicate.is_constant(1) ? Term() : negation(store.predicate),
                         checks);
            break;
        }
        case Op::Extern:
            for (const Term& argument : statement.operands()) {
                const auto window = FlatWindow::match(argument);
                for (const Term each : window ? window->dimensions : Terms(&argument, 1))
                    require_held(each, {}, checks);
            }
            break;
        default: statement = with_held_counts(statement, checks);
        }
        std::vector<Term> operands(statement.operands().begin(), statement.operands().end());
        for (Term& each : operands) each = is_statement(each) ? each : marked(each);
        ranges_.forget_memory();
        for (Term& each : operands) each = is_statement(each) ? scoped(each) : each;
        checks.push_back(with_operands(statement, operands));
        return block(context_, checks);
    }

    Term with_held_counts(Term statement, std::vector<Term>& checks) {
        const auto with_permits = [&](auto view) {
            view.permits = held_count(view.permits, checks);
            return view.term();
        };
        if (statement.is(Op::Semaphore)) return with_permits(Semaphore::of(statement));
        if (statement.is(Op::Acquire)) return with_permits(Acquire::of(statement));
        if (statement.is(Op::Release)) return with_permits(Release::of(statement));
        if (!statement.is(Op::Allocate)) return statement;
        Allocate allocate = Allocate::of(statement);
        std::vector<Term> extents = allocate.extents;
        for (Term& each : extents) each = held_count(each, checks);
        allocate.extents = extents;
        return allocate.term();
    }

    Term scoped(Term statement) {
        const IndexRanges::Scope scope(ranges_);
        return visit(statement);
    }

    // What a check says of memory lasts for the next statement alone. No other task can end it
    // sooner without a race.
    Term sequence(Term statements) {
        const IndexRanges::Scope scope(ranges_);
        std::vector<Term> items;
        for (const Term each : statements.operands()) {
            items.push_back(visit(each));
            each.is(Op::Check) ? ranges_.assume(Check::of(each).condition)
                               : ranges_.forget_memory();
        }
        return block(context_, items);
    }

    Term binding(const Let& let) {
        std::vector<Term> checks;
        // A pass may name a bound that is too large to hold, but is only compared.
        if (is_index(let.value) && !let.value.reads_memory() && !is_held(let.value))
            return visit(substitute(let.body, let.variable, let.value));
        require_held(let.value, {}, checks);
        const Term value = marked(let.value);
        const Interval range = integers.has(let.value.elem()) ? ranges_.of(let.value) : Interval();
        ranges_.forget_memory();
        const IndexRanges::Scope scope(ranges_);
        ranges_.confine(let.variable, range);
        magnitudes_.bind(let.variable, {let.value, let.value}, version_ == Version::Small);
        checks.push_back(Let{let.variable, value, visit(let.body)}.term());
        return block(context_, checks);
    }

    Term branch(const If& branch) {
        const Term condition = marked(branch.condition);
        ranges_.forget_memory();
        const Term otherwise = scoped(branch.otherwise);
        const IndexRanges::Scope scope(ranges_);
        if (!branch.condition.reads_memory()) ranges_.assume(branch.condition);
        return if_then(condition, visit(branch.then), otherwise);
    }

    Term versions(const Loop& written) {
        const auto [begin, end] = written.range;
        Term is_near = context_.truth(true);
        const bool is_plain = is_within(begin, counter_range) && is_within(end, counter_range);
        if (!is_plain)
            is_near = both(static_cast<int64_t>(counter_range.low) <= begin,
                           end <= static_cast<int64_t>(counter_range.high));
        const Term runs = is_plain ? is_near : marked(begin < end);
        const Term check = is_plain ? Term() : overflow_check(marked(is_near), is_near);
        const Range range{marked(begin), marked(end)};

        const auto version = [&](Version which) {
            const Version outer = std::exchange(version_, which);
            const IndexRanges::Scope scope(ranges_);
            ranges_.enter(written);
            ranges_.forget_memory();
            magnitudes_.bind(written.variable, written.range, which == Version::Small);
            Loop loop = written;
            loop.range = range;
            loop.body = visit(written.body);
            if (which == Version::Large && !loop.has(Attribute::Tail))
                loop.attributes = appended(loop.attributes, attribute(context_, Attribute::Tail));
            version_ = outer;
            return loop.term();
        };
        const bool may_choose = version_ == Version::Only && !written.has(Attribute::Tail) &&
                                stores_directly(written.body);
        Term result = version(may_choose ? Version::Small : version_);
        if (const Term is_small = may_choose ? magnitudes_.all_are_small() : Term())
            result = if_then(is_small, result, version(Version::Large));
        return is_plain ? result : if_then(runs, block({check, result}));
    }

    Context& context_;
    IndexRanges ranges_;
    Magnitudes magnitudes_;
    Version version_ = Version::Only;
};

}  // namespace

void widen_indices(Compilation& compilation) {
    Pipeline& pipeline = compilation.pipeline;
    Widener widener(compilation);
    const Term entry = widener.assumed(size_limits(compilation));
    for (auto* group : {&pipeline.inputs, &pipeline.outputs}) {
        for (Parameter& parameter : *group) {
            for (Term& size : parameter.shape) size = widener.size(size);
        }
    }
    pipeline.body = block({entry, widener.body(pipeline.body)});
}

bool is_held(Term index) {
    if (index.contains(Op::Var)) return !index.is(Op::IndexWide);
    // The mark on a constant is folded away.
    for (int lane = 0; lane < index.type().lanes; lane++) {
        if (!evaluate(index, {}, lane)) return false;
    }
    return true;
}

}  // namespace pleat
