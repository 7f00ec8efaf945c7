#include "core/dialect/scope.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>
#include "core/elaborate/elaborate.h"
#include "core/term/declared.h"
#include "core/term/traverse.h"

namespace pleat {
namespace {

constexpr size_t most_choices = 1000;
constexpr int largest_formula = 4 * largest_rule;

// A copy of one expression, in which the given calls are names.
Tree subtree(const Tree& tree, NodeId root, std::span<const NodeId> calls) {
    const uint32_t first = tree[root].first;
    Tree copy;
    copy.source = tree.source;
    copy.nodes.assign(&tree.nodes[first], &tree[root] + 1);
    copy.roots.push_back(static_cast<NodeId>(copy.nodes.size() - 1));
    for (SyntaxNode& each : copy.nodes) each.first -= first;
    for (const NodeId call : calls) {
        const uint32_t place = static_cast<uint32_t>(call) - first;
        for (uint32_t at = copy.nodes[place].first; at < place; at++)
            copy.nodes[at].form = Form::Word;
        copy.nodes[place].form = Form::Name;
    }
    return copy;
}

}  // namespace

void DialectScope::fail(NodeId node, std::string message, std::string hint) const {
    throw Error(tree.where(node), std::move(message), std::move(hint));
}

void DialectScope::require_small(NodeId declaration) const {
    if (static_cast<uint32_t>(declaration) - tree[declaration].first > 4 * largest_rule) {
        fail(tree.children(declaration).front(),
             fmt::format("a declaration has at most {} operators and operands", largest_rule));
    }
}

ElemSet DialectScope::types(NodeId group) const {
    ElemSet all;
    for (const NodeId word : tree.children(group)) {
        if (tree.form(word) != Form::Word) continue;
        const auto found = dialect->classes.find(tree.text(word));
        if (found == dialect->classes.end()) type(word, {});
        all = all | found->second;
    }
    return all;
}

std::vector<TypeChoice> DialectScope::choices(NodeId group) const {
    std::vector<TypeChoice> all{{}};
    const auto extend = [&](std::string_view name, ElemSet listed) {
        for (const TypeChoice& earlier : std::exchange(all, {})) {
            for (const Elem each : listed.members())
                all.emplace_back(earlier).emplace_back(name, each);
        }
        if (all.size() > most_choices)
            fail(group, fmt::format("these make more than {} combinations", most_choices));
    };
    if (!tree.children(group).empty()) extend("T", types(group));
    for (const NodeId each : tree.children(group)) {
        if (tree.form(each) != Form::TypeVariable) continue;
        const std::vector<NodeId> parts = tree.children(each);
        const std::string_view name = tree.text(parts.front());
        if (dialect->classes.contains(name) ||
            std::ranges::count(all.front(), name, &TypeChoice::value_type::first) > 0)
            fail(parts.front(), fmt::format("duplicate name: '{}' is already a type", name));
        extend(name, types(parts.back()));
    }
    return all;
}

Elem DialectScope::type(NodeId word, const TypeChoice& choice) const {
    const std::string_view name = tree.text(word);
    for (const auto& [variable, chosen] : choice) {
        if (variable == name) return chosen;
    }
    std::vector<std::string> names;
    for (const auto& [bits, declared] : dialect->types) {
        if (declared == name) return bits;
        names.push_back(declared);
    }
    fail(word, fmt::format("unknown type '{}'", name),
         name == "T"
             ? "list the types that it stands for, after 'for'"
             : fmt::format("the types of {} are: {}", dialect->name, fmt::join(names, ", ")));
}

std::string DialectScope::text(const TypeChoice& choice) const {
    std::string text;
    for (const auto& [variable, chosen] : choice)
        text +=
            (text.empty() ? "" : fmt::format(" with {} = ", variable)) + dialect->types.at(chosen);
    return text;
}

Term DialectScope::formula(NodeId root, const TypeChoice& choice, const NameTable& names, Elem type,
                           std::span<const NodeId> calls) const {
    const Tree alone = subtree(tree, root, calls);
    Elaborator elaborator(context, alone, FreeNames::PatternVariables);
    elaborator.restart(choice.empty() ? Elem::Index : choice.front().second);
    for (const auto& [variable, chosen] : choice) {
        if (variable != "T") elaborator.bind_type(variable, chosen);
    }
    std::vector<std::string> spellings;
    TermSet bound;
    for (const auto& [name, value] : names) {
        elaborator.bind(name, value);
        spellings.emplace_back(name);
        bound.insert(value);
    }
    const Term written = elaborator.expression(alone.roots.front(), type);
    const Term term =
        transform(expand_declared(written), Op::Fold, [](Term fold) { return fold.operand(); });
    if (term.size() > largest_formula)
        fail(root, fmt::format("written out, this has over {} operators", largest_formula));
    for (const Term each : post_order(term)) {
        if (each.is(Op::Var) && !bound.contains(each)) {
            fail(place_of(each.name(), root), fmt::format("unbound variable '{}'", each.name()),
                 suggestion(each.name(), spellings));
        }
        const bool is_plain = each.is(Op::Var) || each.is(Op::Const) || is_lanewise(each.op());
        if (!is_plain || each.type().is_vector()) {
            const std::string_view word = info(each.op()).spelling;
            fail(place_of(word, root), fmt::format("'{}' has no meaning in a dialect", word));
        }
    }
    return term;
}

NodeId DialectScope::place_of(std::string_view text, NodeId root) const {
    for (uint32_t at = tree[root].first; at < static_cast<uint32_t>(root); at++) {
        if (tree.text(static_cast<NodeId>(at)) == text) return static_cast<NodeId>(at);
    }
    return root;
}

Term misplaced_variable(Term condition, const std::function<bool(Term)>& is_special) {
    for (const Term each : post_order(condition)) {
        if (each.is(Op::And) || each.is(Op::Or)) continue;
        const Terms operands = each.is(Op::Select) ? each.operands().first(1) : each.operands();
        for (const Term operand : operands) {
            for (const Term variable : find_all(operand, Op::Var)) {
                if (is_special(variable)) return variable;
            }
        }
    }
    return {};
}

}  // namespace pleat
