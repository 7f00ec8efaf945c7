#include "core/rewrite/disjoint.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/reason/aliasing.h"
#include "core/rewrite/runs.h"
#include "core/term/traverse.h"

namespace pleat {
namespace {

constexpr size_t most_accesses = 256;
constexpr int most_questions = 256;

struct Access {
    Term array;
    Term position;   // Null for coordinates, since folded storage gives two of those one slot.
    Term condition;  // On the names that are bound around it.
};

// The names that are bound within `around` are given a suffix, so that the other side's are
// independent of them: the two may run in different iterations of a loop.
class AccessFinder {
public:
    AccessFinder(Term side, Term around, std::string_view suffix) : suffix_(suffix) {
        TermMap<Term> renamed;
        for (const Term each : post_order(around, is_statement)) {
            for (const Term name : bound_variables(each)) renamed[name] = own_name(name);
        }
        visit(side, side.context().truth(true), renamed);
    }

    std::vector<Access> accesses;

private:
    Term own_name(Term name) const {
        return name.context().variable(fmt::format("{}{}", name.name(), suffix_), name.type());
    }

    void add(Term node, Term condition, const TermMap<Term>& renamed) {
        const Term position = node.is(Op::Load)    ? Load::of(node).position
                              : node.is(Op::Store) ? Store::of(node).position
                                                   : Term();
        accesses.push_back(
            {array_of(node), position ? substitute(position, renamed) : Term(), condition});
    }

    void visit(Term term, Term condition, const TermMap<Term>& renamed) {
        if (accesses.size() > most_accesses) return;
        if (!is_statement(term)) {
            for (const Term each : post_order(term, &Term::reads_memory)) {
                if (each.is(Op::Load) || each.is(Op::Read)) add(each, condition, renamed);
            }
            return;
        }
        if (term.is(Op::Store) || term.is(Op::Provide)) add(term, condition, renamed);
        if (!term.is(Op::For)) {
            for (const Term each : term.operands()) visit(each, condition, renamed);
            return;
        }
        const Loop loop = Loop::of(term);
        for (const Term bound : {loop.range.begin, loop.range.end})
            visit(bound, condition, renamed);
        visit(loop.body, both(condition, substitute(loop.range.holds(loop.variable), renamed)),
              renamed);
    }

    std::string_view suffix_;
};

bool does_more_than_touch(Term term) {
    return term.contains(task_ops | bit(Op::Atomic) | bit(Op::Extern) | bit(Op::Check) |
                         bit(Op::Whole));
}

// The least and the greatest of the lanes. Null if they are not plain to see.
std::pair<Term, Term> hull_of(Term position) {
    if (!position || position.reads_memory()) return {};
    if (!position.type().is_vector()) return {position, position};
    if (const auto same = Broadcast::match(position)) return {same->value, same->value};
    const auto ramp = Ramp::match(position);
    if (!ramp || !ramp->stride.is(Op::Const)) return {};
    const Term last = ramp->base + ramp->stride * (position.type().lanes - 1);
    return ramp->stride.payload() < 0 ? std::pair(last, ramp->base) : std::pair(ramp->base, last);
}

bool are_apart(const Access& a, const Access& b, Facts& facts) {
    const auto [a_least, a_most] = hull_of(a.position);
    const auto [b_least, b_most] = hull_of(b.position);
    if (!a_least || !b_least) return false;
    const FactScope scope(facts);
    facts.assume(canonicalised(both(a.condition, b.condition)));
    const auto known = [&](Term claim) { return facts.known(canonicalised(claim)); };
    if (a_least == a_most && b_least == b_most && known(ne(a_least, b_least))) return true;
    return known(a_most < b_least) || known(b_most < a_least);
}

}  // namespace

bool are_disjoint(Term first, Term second, Term around, Facts& facts) {
    if (does_more_than_touch(first) || does_more_than_touch(second) ||
        depends_on_run(first, second) || depends_on_run(second, first))
        return false;
    const std::vector<Access> ours = AccessFinder(first, around, "'first").accesses;
    const std::vector<Access> theirs = AccessFinder(second, around, "'second").accesses;
    if (ours.empty() || theirs.empty()) return true;
    if (std::max(ours.size(), theirs.size()) > most_accesses) return false;
    const bool may_alias = facts.known(arrays_may_alias(around.context())) ||
                           std::ranges::any_of(find_all(around, Op::Attribute), [](Term each) {
                               return kind_of(each) == Attribute::Alias;
                           });
    int questions = 0;
    for (const Access& a : ours) {
        for (const Access& b : theirs) {
            if (a.array != b.array ? may_alias
                                   : ++questions > most_questions || !are_apart(a, b, facts))
                return false;
        }
    }
    return true;
}

}  // namespace pleat
