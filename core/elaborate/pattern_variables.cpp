#include "core/elaborate/pattern_variables.h"

#include <fmt/format.h>

#include <map>

#include "core/syntax/forms.h"

namespace pleat {

ArrayVariables::ArrayVariables(Elaborator& names, NodeId pattern, Elem elem, Subscripts subscripts)
    : names_(names) {
    const Tree& tree = names.tree();
    std::map<std::string_view, std::optional<size_t>> ranks;
    const auto note = [&](NodeId word, std::optional<size_t> rank) {
        if (is_constant_name(tree.text(word))) names.fail(word, "a constant is not an array");
        if (rank > max_pattern_rank)
            names.fail(word, fmt::format("an array has at most {} dimensions", max_pattern_rank));
        std::optional<size_t>& known = ranks[tree.text(word)];
        if (!known) known = rank;
    };
    for (uint32_t at = tree[pattern].first; at <= static_cast<uint32_t>(pattern); at++) {
        const auto node = static_cast<NodeId>(at);
        const std::vector<NodeId> children = tree.children(node);
        const Form form = tree.form(node);
        if (form == Form::Index && subscripts == Subscripts::Count)
            note(children.front(), children.size() - 1);
        if (form == Form::Consume) note(children.front(), std::nullopt);
        if (form == Form::Produce) {
            const auto [array, dimensions] = leading<2>(children);
            note(array, tree.children(dimensions).size());
        }
        if (form != Form::Call || children.size() < 2) continue;
        const auto [word, array] = leading<2>(children);
        if (tree.form(array) != Form::Name) continue;
        const std::string_view function = tree.text(word);
        // A user's operator may be called `store`, but has no statement's place.
        if (function == "load" ||
            (function == "store" && tree.form(pattern) >= Form::Block && children.size() == 5))
            note(array, std::nullopt);
    }
    for (const auto& [name, rank] : ranks) {
        if (names.lookup(name)) continue;
        names.bind(name, names.context().variable(name, Type(elem).array(rank.value_or(1))));
        bound_.push_back(name);
    }
}

ArrayVariables::~ArrayVariables() {
    for (const std::string_view name : bound_) names_.unbind(name);
}

}  // namespace pleat
