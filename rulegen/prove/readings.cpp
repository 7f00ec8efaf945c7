#include "rulegen/prove/readings.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/ir/statement.h"
#include "core/rules/pattern.h"
#include "core/term/traverse.h"
#include "rulegen/prove/lanes.h"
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
        return variables.are_disjoint(first, second) ? block({first, second}) : statement;
    });
}

Term without_promises(Term root) {
    Context& context = root.context();
    return with_statements_changed(root, [&](Term statement) {
        if (statement.is(Op::Allocate) || statement.is(Op::Realize))
            return with_attributes(statement,
                                   without_written(attributes_of(statement), Attribute::Stack));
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

bool is_plainly_parallel(Term loop) {
    return std::ranges::any_of(attributes_of(loop).operands(), [](Term each) {
        return each.is(Op::Attribute) &&
               (kind_of(each) == Attribute::Parallel || kind_of(each) == Attribute::Vectorized);
    });
}

// A loop that promises independence keeps the promise of any attributes.
Term with_attributes_like(Term root, Term guide) {
    return transform(root, Op::For, [&](Term loop) {
        return is_plainly_parallel(loop) ? with_attributes(loop, attributes_of(guide)) : loop;
    });
}

// Whether the loop has one range, whenever it starts and whatever those names stand for.
bool has_fixed_range(const Loop& loop, std::initializer_list<Term> names,
                     const PatternVariables& variables) {
    const Term bounds = loop.range.extent();
    return variables.is_pure(bounds) &&
           std::ranges::none_of(find_all(bounds, Op::Var), [&](Term each) {
               const bool is_fixed =
                   is_constant_pattern(each) || variables.is_bound_by_pattern(each);
               return std::ranges::any_of(names, [&](Term name) {
                   return each == name || (!is_fixed && variables.may_use(each, name));
               });
           });
}

Term reversed(Term statement) {
    if (!is_plainly_parallel(statement)) return statement;
    Context& context = statement.context();
    const Loop loop = Loop::of(statement);
    const Range range{context.variable("first'"), context.variable("limit'")};
    const Term step = context.variable("step'");
    const Term body = let(loop.variable, range.begin + range.end - 1 - step, loop.body);
    return let(range.begin, loop.range.begin,
               let(range.end, loop.range.end, Loop{{step, range, loop.attributes, body}}.term()));
}

// Both must be parallel: an iteration that is cut in two could hold a permit that another needs.
Term interchanged(Term statement, const PatternVariables& variables) {
    if (!is_plainly_parallel(statement) || !body_of(statement).is(Op::For) ||
        !is_plainly_parallel(body_of(statement)))
        return statement;
    const Loop outer = Loop::of(statement);
    const Loop inner = Loop::of(outer.body);
    if (!has_fixed_range(outer, {inner.variable}, variables) ||
        !has_fixed_range(inner, {outer.variable}, variables))
        return statement;
    return with_body(outer.body, with_body(statement, inner.body));
}

// Whether the two may run in either order, in any two iterations.
bool commute(Term first, Term second, const PatternVariables& variables) {
    const auto is_pure_control = [&](Term each) {
        return std::ranges::all_of(each.operands(), [&](Term operand) {
            return is_statement(operand) || operand.elem() == Elem::None ||
                   variables.is_pure(operand);
        });
    };
    const std::vector<Term> ours = workers_in(first);
    const std::vector<Term> theirs = workers_in(second);
    return !ours.empty() && !theirs.empty() &&
           std::ranges::all_of(post_order(block({first, second}), is_statement), is_pure_control) &&
           std::ranges::all_of(ours, [&](Term a) {
               return std::ranges::all_of(theirs,
                                          [&](Term b) { return variables.are_disjoint(a, b); });
           });
}

// A loop for each statement of the body, if these commute. It has exactly the same behaviours.
Term distributed(Term statement, const PatternVariables& variables) {
    const Loop loop = Loop::of(statement);
    if (!loop.body.is(Op::Block) || loop.body.arity() == 0 || !has_fixed_range(loop, {}, variables))
        return statement;
    std::vector<Term> loops;
    for (const Term each : loop.body.operands()) {
        const auto commutes_with = [&](Term earlier) {
            return commute(body_of(earlier), each, variables);
        };
        if (!std::ranges::all_of(loops, commutes_with)) return statement;
        loops.push_back(with_body(statement, each));
    }
    return block(statement.context(), loops);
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
        const auto takes_several = [&](Term each) {
            const auto leads = [&](Term part) {
                return is_statement(part) && leads_to_counter(part);
            };
            return each.is(Op::For)
                       ? leads(each)
                       : each.is(Op::Block) && std::ranges::count_if(each.operands(), leads) > 1;
        };
        if (!first || !variables_.is_pure(tiles.range.extent()) ||
            std::ranges::none_of(post_order(tiles.body, is_statement), takes_several))
            return piece(guide, range);
        const auto [begin, end] = tiles.range;
        const Term origin = substitute(first, tiles.variable, begin);
        const Term stride = canonicalised(substitute(first, tiles.variable, begin + 1) - origin);
        const auto cut = [&, all = tiles.range](Term tile) {
            const Term onward = select(0 < stride, origin + (tile - all.begin) * stride, origin);
            const Term inside = max(range.begin, min(onward, range.end));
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

void add_changed_loops(std::vector<Term>& all, const std::function<Term(Term)>& change) {
    add_changed(all, [&](Term each) {
        return with_statements_changed(
            each, [&](Term part) { return part.is(Op::For) ? change(part) : part; });
    });
}

bool has_vector_store(Term side) {
    return std::ranges::any_of(find_all(side, Op::Store), is_vector_store);
}

// The counters of the loops, inner ones first.
std::vector<Term> counters_in(Term side) {
    std::vector<Term> counters = find_all(side, Op::For);
    for (Term& each : counters) each = Loop::of(each).variable;
    return counters;
}

}  // namespace

Term without_written(Term attributes, Attribute kind) {
    if (!attributes.is(Op::List)) return attributes;
    std::vector<Term> kept(attributes.operands().begin(), attributes.operands().end());
    std::erase_if(kept, [&](Term each) { return each.is(Op::Attribute) && kind_of(each) == kind; });
    return kept.size() == 1 && kept.front().is(Op::Var) ? kept.front()
                                                        : list(attributes.context(), kept);
}

std::vector<Term> workers_in(Term statement) {
    std::vector<Term> workers;
    for (const Term each : post_order(statement, is_statement)) {
        if (each.is(Op::Var)) {
            workers.push_back(each);
        } else if (!each.is(Op::Block) && !each.is(Op::If) && !each.is(Op::For) &&
                   !each.is(Op::Let) && !each.is(Op::Substitute)) {
            return {};
        }
    }
    return workers;
}

bool is_plainly_serial(Term loop) {
    const Term attributes = attributes_of(loop);
    return attributes.is(Op::List) &&
           std::ranges::count(attributes.operands(), Op::Var, &Term::op) == 0 &&
           Loop::of(loop).is_serial();
}

std::vector<Term> readings_of_pattern(const RuleInstance& instance,
                                      const PatternVariables& variables) {
    const Term guide = instance.replacement;
    const std::vector<Term> loops = find_all(guide, Op::For);
    const std::vector<Term> counters = counters_in(instance.pattern);
    std::vector<Term> readings{instance.pattern};
    if (loops.size() > counters.size()) {
        if (!has_vector_store(guide)) add_changed(readings, with_stores_as_loops);
        add_changed_loops(readings, [&](Term loop) { return distributed(loop, variables); });
    } else if (!loops.empty() && counters_in(guide) != counters) {
        add_changed_loops(readings, [&](Term loop) { return interchanged(loop, variables); });
    }
    const auto counts_down = [](Term each) { return each.is(Op::Sub) || each.is(Op::Neg); };
    if (!loops.empty() && std::ranges::any_of(post_order(body_of(loops.front())), counts_down))
        add_changed_loops(readings, reversed);
    add_changed_loops(readings, [&](Term loop) { return Cutter(loop, variables).cut_like(guide); });
    if (std::ranges::any_of(loops, is_plainly_serial)) add_changed(readings, with_loops_serial);
    for (const Term loop : loops) {
        if (!is_plainly_serial(loop) && !is_plainly_parallel(loop))
            add_changed(readings, [&](Term each) { return with_attributes_like(each, loop); });
    }
    add_changed(readings, [&](Term each) { return with_neighbours_joined(each, variables); });
    add_changed(readings, [&](Term each) {
        return transform(each, Op::Semaphore,
                         [&](Term made) { return without_twin(made, variables); });
    });
    add_changed(readings, [&](Term each) { return with_disjoint_tasks_in_turn(each, variables); });
    add_changed(readings, without_promises);
    return readings;
}

std::vector<Term> forms_of_replacement(const RuleInstance& instance,
                                       const PatternVariables& variables) {
    std::vector<Term> forms{instance.replacement};
    if (counters_in(instance.pattern).size() > counters_in(instance.replacement).size()) {
        if (!has_vector_store(instance.pattern)) add_changed(forms, with_stores_as_loops);
        add_changed_loops(forms, [&](Term loop) { return distributed(loop, variables); });
    }
    add_changed_loops(forms, [&](Term loop) {
        return is_plainly_serial(loop) ? Cutter(loop, variables).cut_like(instance.pattern) : loop;
    });
    add_changed(forms, [&](Term each) { return with_disjoint_tasks_in_turn(each, variables); });
    return forms;
}

}  // namespace pleat
