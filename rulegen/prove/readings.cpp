#include "rulegen/prove/readings.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/ir/statement.h"
#include "core/term/traverse.h"
#include "rulegen/prove/obligation.h"

namespace pleat {
namespace {

Term with_statements_changed(Term root, const std::function<Term(Term)>& change) {
    return transform(root, is_statement, [&](Term each) {
        return change(each.is(Op::Block) ? block(root.context(), each.operands()) : each);
    });
}

// `joined` gives one statement for two, or null. An acquire and the work after it count as two.
Term with_pairs_joined(Term root, const std::function<Term(Term, Term)>& joined) {
    Context& context = root.context();
    bool has_joined = false;
    const Term result = with_statements_changed(root, [&](Term statement) {
        if (statement.is(Op::Acquire))
            statement = block({with_body(statement, nothing(context)), body_of(statement)});
        std::vector<Term> items;
        for (const Term each : list_operands(Op::Block, statement)) {
            const Term one = items.empty() ? Term() : joined(items.back(), each);
            has_joined |= static_cast<bool>(one);
            (one ? items.back() : items.emplace_back()) = one ? one : each;
        }
        return block(context, items);
    });
    return has_joined ? result : root;
}

// No other task need run between two atomic statements, or between two acquires.
Term with_neighbours_joined(Term root, const PatternVariables& variables) {
    return with_pairs_joined(root, [&](Term a, Term b) {
        if (a.is(Op::Atomic) && b.is(Op::Atomic)) return atomic(block({body_of(a), body_of(b)}));
        const auto first = Acquire::match(a);
        const auto second = Acquire::match(b);
        if (!first || !second || first->semaphore != second->semaphore ||
            !variables.is_pure(second->permits))
            return Term();
        return acquire(first->semaphore, max(first->permits, 0) + max(second->permits, 0),
                       nothing(root.context()));
    });
}

// The semaphore and the permits of an acquire or release.
std::optional<Release> dealing(Term statement) {
    const auto wait = Acquire::match(statement);
    return wait ? Release{wait->semaphore, wait->permits} : Release::match(statement);
}

// A semaphore that moves whenever another does, and by as much, never holds a task up unless it
// started with less.
Term without_twin(Term statement, const PatternVariables& variables) {
    const Semaphore first = Semaphore::of(statement);
    const auto second = Semaphore::match(first.body);
    if (!second || second->variable == first.variable) return statement;
    Context& context = statement.context();
    const Term both_names = context.variable("twins'", semaphore_type);
    const Term joined = with_pairs_joined(second->body, [&](Term a, Term b) {
        const auto one = dealing(a);
        const auto other = dealing(b);
        if (!one || a.op() != b.op() || one->permits != other->permits ||
            !variables.is_pure(one->permits) ||
            TermSet{one->semaphore, other->semaphore} != TermSet{first.variable, second->variable})
            return Term();
        return substitute(a, one->semaphore, both_names);
    });
    const auto may_name_either = [&](Term each) {
        if (each.is(Op::Semaphore)) return true;
        const Term name = dealing(each) ? dealing(each)->semaphore : each;
        if (!name.is(Op::Var) || name == both_names) return false;
        if (variables.is_bound_by_pattern(name))
            return name == first.variable || name == second->variable;
        return variables.may_use(name, first.variable) || variables.may_use(name, second->variable);
    };
    if (std::ranges::any_of(post_order(joined, is_statement), may_name_either)) return statement;
    const Term few = context.variable("first permits'");
    const Term many = context.variable("second permits'");
    const Term either_way = if_then(few <= many, substitute(joined, both_names, first.variable),
                                    context.variable("nothing is known'", Elem::Statement));
    return let(few, first.permits,
               semaphore(first.variable, few, let(many, second->permits, either_way)));
}

// This has exactly the same behaviours.
Term with_disjoint_tasks_in_turn(Term root, const PatternVariables& variables) {
    return transform(root, Op::Fork, [&](Term statement) {
        const auto [first, second] = Fork::of(statement);
        const bool are_disjoint = first.is(Op::Var) && std::ranges::count(variables.disjoint_from(first), second) > 0;
        return are_disjoint ? block({first, second}) : statement;
    });
}

Term without_markers(Term root) {
    Context& context = root.context();
    return with_statements_changed(root, [&](Term statement) {
        if (statement.is(Op::Checked)) return body_of(statement);
        if (!statement.is(Op::Produce)) return statement;
        // The whole region is computed before any of its names is bound.
        Produce produce = Produce::of(statement);
        std::vector<std::pair<Term, Term>> bounds;
        for (Range& range : produce.region) {
            for (Term* bound : {&range.begin, &range.end}) {
                bounds.emplace_back(context.variable(fmt::format("bound'{}", bounds.size())),
                                    *bound);
                *bound = bounds.back().first;
            }
        }
        Term result = produce.as_lets();
        for (const auto& [name, value] : bounds) result = let(name, value, result);
        return result;
    });
}

Term with_loops_serial(Term root) {
    return transform(root, Op::For, [](Term loop) {
        return is_plainly_serial(loop) ? loop
                                       : with_attributes(loop, list(loop.context(), Terms()));
    });
}

// Cuts a loop where the other side of the rule, the guide, does. The guide only suggests: however
// wrong its bounds are, the pieces cover the loop's range once, in order.
class Cutter {
public:
    Cutter(Term loop, const PatternVariables& variables)
        : context_(loop.context()), loop_(Loop::of(loop)), variables_(variables) {}

    Term cut_like(Term guide) const {
        const Range range{context_.variable("begin'"), context_.variable("end'")};
        const Term pieces = follow(plain(guide), range);
        if (pieces.is(Op::For) && Loop::of(pieces).range == range)
            return with_attributes(loop_.term(), attributes_of(pieces));
        return let(range.begin, loop_.range.begin,
                   let(range.end, max(range.begin, loop_.range.end), pieces));
    }

private:
    bool binds_counter(Term statement) const {
        return std::ranges::count(bound_variables(statement), loop_.variable) > 0;
    }
    bool leads_to_counter(Term statement) const {
        return std::ranges::any_of(post_order(statement, is_statement),
                                   [&](Term each) { return binds_counter(each); });
    }
    static Term first_bound(Term binder) {
        return binder.is(Op::For) ? Loop::of(binder).range.begin : Let::of(binder).value;
    }
    static bool gives_values(Term statement) {
        return statement.is(Op::For) || statement.is(Op::Let) || statement.is(Op::Substitute);
    }

    // The first value that the guide gives the counter. Null if that is no pure expression.
    Term first_value(Term guide) const {
        Term value;
        const auto inner = std::ranges::find_if(guide.operands(), [&](Term each) {
            return is_statement(each) && leads_to_counter(each);
        });
        if (gives_values(guide) && binds_counter(guide)) {
            value = first_bound(guide);
        } else if (inner != guide.operands().end()) {
            value = first_value(*inner);
            if (value && gives_values(guide))
                value = substitute(value, bound_variables(guide).front(), first_bound(guide));
        }
        return value && variables_.is_pure(value) ? value : Term();
    }

    Term attributes_like(Term guide) const {
        const bool drops =
            guide.is(Op::For) && is_plainly_serial(guide) && !is_plainly_serial(loop_.term());
        return drops ? list(context_, Terms()) : loop_.attributes;
    }
    Term piece(Term guide, Range range) const {
        return Loop{{loop_.variable, range, attributes_like(guide), loop_.body}}.term();
    }

    Term follow(Term guide, Range range) const {
        if (binds_counter(guide) || !leads_to_counter(guide)) return piece(guide, range);
        if (guide.is(Op::Block)) return in_ranges(guide, range);
        if (const auto branch = If::match(guide)) {
            const Term then = follow(branch->then, range);
            const Term otherwise = follow(branch->otherwise, range);
            const bool matters = then != otherwise && variables_.is_pure(branch->condition);
            return matters ? if_then(branch->condition, then, otherwise) : then;
        }
        if (!gives_values(guide) || variables_.is_bound_by_pattern(bound_variables(guide).front()))
            return follow(body_of(guide), range);
        if (guide.is(Op::For)) return in_tiles(guide, range);
        const Let named = Let::of(guide);
        return follow(substitute(named.body, named.variable, named.value), range);
    }

    Term in_ranges(Term guide, Range range) const {
        std::vector<Term> pieces;
        Term open;
        for (const Term each : guide.operands()) {
            const Term first = first_value(each);
            if (!first) continue;
            if (open) {
                const Term cut = max(range.begin, min(first, range.end));
                pieces.push_back(follow(open, {range.begin, cut}));
                range.begin = cut;
            }
            open = each;
        }
        pieces.push_back(open ? follow(open, range) : piece(guide, range));
        return block(context_, pieces);
    }

    Term in_tiles(Term guide, Range range) const {
        const Loop tiles = Loop::of(guide);
        const Term first = first_value(tiles.body);
        const auto is_inner_loop = [&](Term each) { return leads_to_counter(each); };
        if (!first || !variables_.is_pure(tiles.range.extent()) ||
            std::ranges::none_of(find_all(tiles.body, Op::For), is_inner_loop))
            return piece(guide, range);
        const auto [begin, end] = tiles.range;
        const Term origin = substitute(first, tiles.variable, begin);
        const Term stride =
            canonicalised(max(substitute(first, tiles.variable, begin + 1) - origin, 0));
        const auto cut = [&, all = tiles.range](Term tile) {
            const Term inside =
                max(range.begin, min(origin + (tile - all.begin) * stride, range.end));
            return select(tile <= all.begin, range.begin,
                          select(all.end <= tile, range.end, inside));
        };
        return Loop{{tiles.variable,
                     {begin, max(end, begin + 1)},
                     attributes_like(guide),
                     follow(tiles.body, {cut(tiles.variable), cut(tiles.variable + 1)})}}
            .term();
    }

    Context& context_;
    Loop loop_;
    const PatternVariables& variables_;
};

void add_changed(std::vector<Term>& all, const std::function<Term(Term)>& change) {
    for (const Term each : std::vector(all)) {
        const Term changed = change(each);
        if (std::ranges::count(all, changed) == 0) all.push_back(changed);
    }
}

}  // namespace

bool is_plainly_serial(Term loop) {
    const Term attributes = attributes_of(loop);
    return attributes.is(Op::List) && std::ranges::count(attributes.operands(), Op::Var, &Term::op) == 0 &&
           Loop::of(loop).is_serial();
}

std::vector<Term> readings_of_pattern(const RuleInstance& instance,
                                      const PatternVariables& variables) {
    std::vector<Term> readings{instance.pattern};
    add_changed(readings, [&](Term each) {
        return transform(each, Op::For, [&](Term loop) {
            return Cutter(loop, variables).cut_like(instance.replacement);
        });
    });
    if (std::ranges::any_of(find_all(instance.replacement, Op::For), is_plainly_serial))
        add_changed(readings, with_loops_serial);
    add_changed(readings, [&](Term each) { return with_neighbours_joined(each, variables); });
    add_changed(readings, [&](Term each) {
        return transform(each, Op::Semaphore,
                         [&](Term made) { return without_twin(made, variables); });
    });
    add_changed(readings, [&](Term each) { return with_disjoint_tasks_in_turn(each, variables); });
    add_changed(readings, without_markers);
    return readings;
}

std::vector<Term> forms_of_replacement(const RuleInstance& instance,
                                       const PatternVariables& variables) {
    std::vector<Term> forms{instance.replacement};
    add_changed(forms, [&](Term each) {
        return transform(each, Op::For, [&](Term loop) {
            return is_plainly_serial(loop) ? Cutter(loop, variables).cut_like(instance.pattern)
                                           : loop;
        });
    });
    add_changed(forms, [&](Term each) { return with_disjoint_tasks_in_turn(each, variables); });
    return forms;
}

}  // namespace pleat
