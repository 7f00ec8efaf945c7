#include "core/rewrite/sharing.h"

#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <algorithm>
#include <map>
#include <utility>

#include "core/term/traverse.h"

namespace pleat {
namespace {

// Less growth than this is the price of the canonical form.
size_t most_tolerated(size_t size) {
    return size + size / 2 + 8;
}

// `x + 1` costs no more to copy than to share.
bool is_worth_keeping(Term term) {
    if (!is_linear(term)) return associates(term.op(), term.elem());
    const auto is_variable = [](Term operand) { return !operand.is(Op::Const); };
    return std::ranges::count_if(term.operands(), is_variable) > 1 ||
           std::ranges::any_of(term.operands(), is_linear);
}

size_t operators_in(Term node) {
    if (is_scaled(node) && summand_of(node).coefficient == -1) return 0;
    return associates(node.op(), node.elem()) ? node.arity() - 1 : 1;
}

// The operators that only `after` has. Nodes come newest first, so each is met after all its users,
// and the walk ends where the graphs become one. A chain that grows link by link is then not
// walked whole for each link.
size_t added_operators(Term before, Term after) {
    struct Open {
        Term term;
        bool is_in_before = false;
    };
    std::map<uint32_t, Open> open;
    size_t undecided = 0;
    const auto reach = [&](Term term, bool is_in_before) {
        if (term.arity() == 0) return;
        const auto [entry, is_new] = open.try_emplace(term.id(), Open{term});
        undecided += is_new ? 1 : 0;
        if (is_in_before && !std::exchange(entry->second.is_in_before, true)) undecided--;
    };
    reach(before, true);
    reach(after, false);
    size_t added = 0;
    while (undecided > 0) {
        const Open newest = open.extract(std::prev(open.end())).mapped();
        if (!newest.is_in_before) {
            undecided--;
            added += operators_in(newest.term);
        }
        for (const Term operand : newest.term.operands()) reach(operand, newest.is_in_before);
    }
    return added;
}

}  // namespace

size_t graph_size(Term term) {
    size_t size = 0;
    boost::unordered_flat_set<uint32_t> seen(std::min<size_t>(term.size(), 256));
    for (boost::container::small_vector<Term, 64> open{term}; !open.empty();) {
        const Term each = open.back();
        open.pop_back();
        if (each.arity() == 0 || !seen.insert(each.id()).second) continue;
        open.insert(open.end(), each.operands().begin(), each.operands().end());
        size += operators_in(each);
    }
    return size;
}

// A graph has at least as many operators as it is tall, and a tree about one for two nodes.
bool may_have_grown(Term term, Term collected) {
    return collected != term &&
           std::cmp_greater(collected.size() / 2, most_tolerated(std::min(term.height(), 1000)));
}

Term keeping_shared_lists(Term term, Term collected, const std::function<Term(Term)>& rewrite) {
    constexpr int tall = 100;
    if (term.height() > tall && added_operators(term, collected) < tall / 4) return collected;
    const size_t collected_size = graph_size(collected);
    if (collected_size <= most_tolerated(graph_size(term))) return collected;
    const std::vector<Term> order = post_order(term);
    TermMap<int> users;
    for (const Term each : order) {
        for (const Term operand : each.operands()) users[operand]++;
    }
    // The passes read the coordinates and conditions of a statement in canonical form.
    const ElemSet kept = term.elem() == Elem::Statement ? sized_ints : integers | only_bool;
    // No rule matches `fold`, which is the identity, so it hides a list from those around it.
    TermMap<Term> hidden;
    for (const Term each : order) {
        std::vector<Term> operands;
        for (const Term operand : each.operands()) operands.push_back(hidden.at(operand));
        const Term rebuilt = operands.empty() ? each : with_operands(each, operands);
        const bool hides = users[each] > 1 && kept.has(each.elem()) && is_worth_keeping(each);
        hidden[each] = hides ? make(Op::Fold, {rebuilt}) : rebuilt;
    }
    if (hidden.at(term) == term) return collected;
    const Term whole =
        transform(rewrite(hidden.at(term)), Op::Fold, [](Term each) { return each.operand(); });
    return graph_size(whole) < collected_size ? whole : collected;
}

}  // namespace pleat
