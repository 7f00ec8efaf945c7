#include "core/rules/well_formed.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/ir/arrays.h"
#include "core/rules/pattern.h"
#include "core/syntax/forms.h"

namespace pleat {
namespace {

std::string_view word_of(Term term) {
    return term.is(Op::Guard) && term.operand().is(Op::Declared) ? term.operand().name()
                                                                 : info(term.op()).spelling;
}

// Finds the text of a name or call again, since terms keep no locations.
class Part {
public:
    Part(const Tree& tree, NodeId root) : tree_(tree), root_(root) {}

    [[noreturn]] void fail(std::string_view word, std::string message,
                           std::string hint = "") const {
        for (uint32_t at = tree_[root_].first; at < static_cast<uint32_t>(root_); at++) {
            const auto node = static_cast<NodeId>(at);
            if (tree_.text(node) == word)
                throw Error(tree_.where(node), std::move(message), std::move(hint));
        }
        throw Error(tree_.where(root_), std::move(message), std::move(hint));
    }

    void require_bound(Term term, const std::vector<Term>& bound, std::string_view hint) const {
        std::vector<std::string> names;
        names.reserve(bound.size());
        for (const Term each : bound) names.emplace_back(each.name());
        for (const Term variable : find_all(term, Op::Var)) {
            if (std::ranges::count(names, variable.name()) > 0) continue;
            const std::string nearest = suggestion(variable.name(), names);
            fail(variable.name(), fmt::format("unbound variable '{}'", variable.name()),
                 nearest.empty() ? std::string(hint) : nearest);
        }
    }

    void forbid(Term term, std::initializer_list<Op> ops, std::string_view reason) const {
        for (const Op op : ops) {
            for (const Term each : find_all(term, op))
                fail(word_of(each), fmt::format("'{}' {}", word_of(each), reason));
        }
    }

    void forbid_calls(Term term, bool (*is_at_fault)(Term), std::string_view reason) const {
        for (const Term call : find_all(term, Op::Declared)) {
            const std::string_view name = written_name(call);
            if (is_at_fault(call)) fail(name, fmt::format("'{}' {}", name, reason));
        }
    }

    void require_constant(Term term, std::string_view place, const std::string& hint) const {
        for (const Term variable : find_all(term, Op::Var)) {
            if (!is_constant_pattern(variable)) {
                fail(variable.name(),
                     fmt::format("'{}' is not a constant, so {} cannot compute with it",
                                 variable.name(), place),
                     hint);
            }
        }
    }

    void check_folds(Term term) const {
        for (const Term fold : find_all(term, Op::Fold))
            require_constant(fold, "fold", "c0, c1 and so on match constants");
    }

    void check_guard(Term guard, bool is_negated) const {
        if (guard.is(Op::And) || guard.is(Op::Or) || guard.is(Op::Not)) {
            // The prover assumes a constructor's claim, so it must be called if the rule fires.
            if (!guard.is(Op::And))
                forbid_calls(guard, is_constructed,
                             "is a constructor, so it cannot be under || or !");
            for (const Term operand : guard.operands())
                check_guard(operand, is_negated || guard.is(Op::Not));
            return;
        }
        if (guard.is(Op::Uses) || guard.is(Op::Pure)) {
            for (const Term operand : guard.operands()) {
                if (!operand.is(Op::Var))
                    fail(info(guard.op()).spelling, "this takes variables of the pattern");
            }
            return;
        }
        if (guard.is(Op::Disjoint)) {
            for (const Term operand : guard.operands()) {
                if (!operand.is(Op::Var) && !operand.is(Op::Load) && !operand.is(Op::Read))
                    fail("disjoint",
                         "this takes variables of the pattern, or elements such as load(a, i, "
                         "true)");
                forbid(operand,
                       {Op::Known, Op::Proved, Op::Guard, Op::Uses, Op::Pure, Op::Disjoint},
                       "cannot be used as a value");
            }
            return;
        }
        const bool asks = asks_for_certainty(guard) && !is_negated;
        for (const Term call : find_all(asks ? guard.operand() : guard, Op::Guard)) {
            fail(word_of(call),
                 fmt::format("a guard may not negate '{}', or use it as a value", word_of(call)),
                 "when it is false it guarantees nothing; declare a guard for the opposite");
        }
        for (const Op op : {Op::Known, Op::Proved}) {
            if (find_all(asks ? guard.operand() : guard, op).empty()) continue;
            fail(
                info(op).spelling,
                fmt::format("a guard may not negate '{}', or use it as a value", info(op).spelling),
                fmt::format("what is not known to hold may still hold; write {}(!p)",
                            info(op).spelling));
        }
        forbid(guard, {Op::Uses, Op::Pure, Op::Disjoint}, "cannot be used as a value");
        if (!asks)
            require_constant(guard, "a guard", "ask about it with known(...) or proved(...)");
    }

private:
    const Tree& tree_;
    NodeId root_;
};

constexpr std::string_view only_in_guards = "belongs in a guard";

bool has_vectors(Term term) {
    return std::ranges::any_of(post_order(term), [](Term each) { return each.type().is_vector(); });
}

// The free variables of the replacement, and those of its binders that the pattern has too. The
// others get fresh names.
Term without_fresh_binders(const RuleInstance& instance, const Part& replacement) {
    if (!is_statement(instance.replacement)) return instance.replacement;
    std::vector<Term> binders;
    for (const Term each : post_order(instance.pattern, is_statement))
        std::ranges::copy(bound_variables(each), std::back_inserter(binders));
    const std::vector<Term> variables = find_all(instance.pattern, Op::Var);
    std::vector<Term> needed = free_variables(instance.replacement);
    for (const Term each : post_order(instance.replacement, is_statement)) {
        for (const Term name : bound_variables(each)) {
            if (std::ranges::count(binders, name.symbol(), &Term::symbol) > 0) continue;
            if (std::ranges::count(variables, name.symbol(), &Term::symbol) > 0 ||
                is_constant_pattern(name)) {
                replacement.fail(
                    name.name(),
                    fmt::format("'{}' stands for what the pattern matched, so it cannot be bound",
                                name.name()),
                    "a binder with a name of its own gets a fresh one");
            }
            if (each.is(Op::Substitute)) needed.push_back(name);
        }
    }
    return list(instance.pattern.context(), needed);
}

void forbid_shadowing(Term statement, const Part& side) {
    const auto binds_for_good = [](Term each) {
        return binds(each.op()) && !each.is(Op::Substitute);
    };
    for (const Term outer : post_order(statement, is_statement)) {
        if (!binds_for_good(outer)) continue;
        for (const Term inner : post_order(body_of(outer), is_statement)) {
            if (!binds_for_good(inner)) continue;
            for (const Term name : bound_variables(inner)) {
                if (std::ranges::count(bound_variables(outer), name.symbol(), &Term::symbol) > 0)
                    side.fail(name.name(),
                              fmt::format("'{}' is bound again inside its own scope", name.name()),
                              "a binder with a name of its own gets a fresh one");
            }
        }
    }
}

// To the prover a constructor's result is one value, so it may not depend on a binder.
void check_constructors(const RuleInstance& instance, const Part& replacement) {
    const Term all = list(instance.pattern.context(),
                          std::array{instance.pattern, instance.replacement, instance.guard});
    TermSet binders;
    for (const Term each : post_order(all)) {
        for (const Term variable :
             is_array_op(each.op()) ? names_made_by(each) : bound_variables(each))
            binders.insert(variable);
    }
    for (const Term call : find_all(all, Op::Declared)) {
        for (const Term variable : find_all(call, Op::Var)) {
            if (!is_constructed(call) || !binders.contains(variable)) continue;
            replacement.fail(
                call.name(),
                fmt::format("a constructor cannot be handed '{}', which the rule binds",
                            variable.name()));
        }
    }
}

}  // namespace

void check_well_formed(const RuleInstance& instance, const Tree& tree, NodeId rule) {
    const auto written = RuleSyntax::of(tree, rule);
    const Part pattern(tree, written.pattern);
    const Part replacement(tree, written.replacement);
    const Part guard(tree, written.guard);
    std::vector<Term> bound = find_all(instance.pattern, Op::Var);
    for (const Term each : post_order(instance.replacement)) {
        for (const Term parameter : names_made_by(each)) {
            const auto is_namesake = [&](Term other) {
                return other != parameter && other.symbol() == parameter.symbol();
            };
            if (parameter.type().is_array() || std::ranges::any_of(bound, is_namesake))
                replacement.fail(
                    parameter.name(),
                    "a function that a rule makes takes scalars, each name at one type");
            bound.push_back(parameter);
        }
    }
    if (!instance.is_about_arrays() && instance.replacement.contains(Op::Map))
        replacement.fail("", "only a rule about arrays can make an array operation");
    for (const auto& [term, part] :
         {std::pair(instance.pattern, &pattern), std::pair(instance.replacement, &replacement),
          std::pair(instance.guard, &guard)}) {
        if (term.size() > largest_rule)
            part->fail("",
                       fmt::format("a rule has at most {} operators and operands", largest_rule));
        part->require_bound(part == &replacement ? without_fresh_binders(instance, *part) : term,
                            bound, "a rule can use only the variables of its pattern");
        part->forbid(term, {Op::Tuple}, "cannot be used in a rule");
        part->check_folds(term);
        if (part != &guard)
            part->forbid(term, {Op::Known, Op::Proved, Op::Guard, Op::Uses, Op::Pure, Op::Disjoint},
                         only_in_guards);
        if (has_vectors(term) && !instance.pattern.contains(bit(Op::Ramp) | bit(Op::Broadcast))) {
            part->fail("", "a rule about vectors needs a ramp or broadcast in its pattern",
                       "a rule over scalars already covers their vectors");
        }
    }
    pattern.forbid(instance.pattern,
                   {Op::Fold, Op::Substitute, Op::Length, Op::Apply, Op::Position},
                   "computes a result, so a pattern cannot hold it");
    pattern.forbid_calls(instance.pattern, is_constructed,
                         "is a constructor, so a pattern cannot hold it");
    guard.check_guard(instance.guard, false);
    guard.forbid(instance.guard, {Op::Position}, "belongs in a replacement");
    for (const Term call : find_all(instance.replacement, Op::Position)) {
        if (!call.operand().is(Op::Read))
            replacement.fail("position", "this takes an element, such as f[i]");
    }
    check_constructors(instance, replacement);
    forbid_shadowing(instance.replacement, replacement);
    if (!scalars.has(instance.pattern.elem()) || instance.is_about_arrays() ||
        instance.pattern.reads_memory()) {
        replacement.forbid_calls(
            instance.replacement, is_partial,
            "can be undefined, so only a rule about plain expressions can make it");
    }

    const std::vector<Term> all = post_order(instance.pattern);
    if (!tree.children(written.types).empty() &&
        std::ranges::count(all, instance.type, &Term::elem) == 0) {
        Part(tree, written.types)
            .fail("",
                  fmt::format("type clash: nothing in the pattern is of type {}",
                              name_of(instance.type)),
                  "after 'for', list the types of the variables; an op or guard with no such list "
                  "takes index");
    }
}

void require_total(Term term, const Tree& tree, NodeId node, std::string_view place) {
    const Part part(tree, node);
    part.forbid_calls(term, is_constructed,
                      fmt::format("is a constructor, so {} cannot call it", place));
    part.forbid_calls(term, is_partial,
                      fmt::format("can be undefined, so {} cannot call it", place));
}

void check_well_formed(Term term, const std::vector<Term>& variables, const Tree& tree,
                       NodeId node) {
    const Part part(tree, node);
    if (term.size() > largest_rule)
        part.fail("",
                  fmt::format("a definition has at most {} operators and operands", largest_rule));
    part.require_bound(term, variables, "list it among the parameters");
    part.forbid(term,
                {Op::Known, Op::Proved, Op::Guard, Op::Uses, Op::Pure, Op::Disjoint, Op::Fold,
                 Op::Tuple, Op::Position},
                "cannot be used in a definition");
    if (has_vectors(term) || std::ranges::any_of(variables, has_vectors)) {
        part.fail("", "a definition is over scalars", "it covers their vectors, lane by lane");
    }
}

}  // namespace pleat
