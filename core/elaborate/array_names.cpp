#include "core/elaborate/array_names.h"

#include <fmt/format.h>

namespace pleat {
namespace {

constexpr bool and_more = true;
constexpr std::array operations{
    ArrayOperation{"map(|x| value, xs, ...)", Op::Map, 2, and_more},
    ArrayOperation{"filter(|x| condition, xs, ...)", Op::Filter, 2, and_more},
    ArrayOperation{"reduce(|a, b| value, neutral, xs, ...)", Op::Reduce, 3, and_more},
    ArrayOperation{"scan(|a, b| value, neutral, xs, ...)", Op::Scan, 3, and_more},
    ArrayOperation{"scatter(array, indices, values)", Op::Scatter, 3},
    ArrayOperation{"hist(|a, b| value, neutral, bins, indices, values, ...)", Op::Hist, 5,
                   and_more},
    ArrayOperation{"stream(|state, chunk| value, first, size, xs, ...)", Op::Repeat, 4, and_more},
    ArrayOperation{"accumulate(|acc| block, array)", Op::Accumulate, 2},
    ArrayOperation{"apply(|x| value, x, ...)", Op::Apply, 2, and_more},
    ArrayOperation{"running(|a, b| value, neutral, x)", Op::Running, 3},
    ArrayOperation{"iota(n)", Op::Iota, 1},
    ArrayOperation{"replicate(n, value)", Op::Replicate, 2},
    ArrayOperation{"transpose(xs)", Op::Transpose, 1},
    ArrayOperation{"reshape(xs, size, ...)", Op::Reshape, 2, and_more},
    ArrayOperation{"length(xs)", Op::Length, 1},
    ArrayOperation{"reverse(xs)", Op::Map, 1, !and_more, Derived::Reverse},
    ArrayOperation{"stride(xs, step)", Op::Map, 2, !and_more, Derived::Stride},
    ArrayOperation{"concat(xs, ys, ...)", Op::Map, 2, and_more, Derived::Concat},
};
constexpr std::array sinks{
    ArrayOperation{"each(v)", Op::Each, 1},
    ArrayOperation{"kept(condition, v)", Op::Kept, 2},
    ArrayOperation{"total(f, neutral, v)", Op::Total, 3},
    ArrayOperation{"scattered(array, i, v)", Op::Scattered, 3},
    ArrayOperation{"binned(f, neutral, bins, i, v)", Op::Binned, 5},
};

const ArrayOperation* find_in(std::span<const ArrayOperation> table, std::string_view name) {
    const auto found = std::ranges::find(table, name, [](const ArrayOperation& each) {
        return each.usage.substr(0, each.usage.find('('));
    });
    return found == table.end() ? nullptr : &*found;
}

}  // namespace

const ArrayOperation* operation_named(std::string_view name) {
    return find_in(operations, name);
}

const ArrayOperation* sink_called_by(const Tree& tree, NodeId node) {
    if (tree.form(node) != Form::Call) return nullptr;
    const std::vector<NodeId> children = tree.children(node);
    const ArrayOperation* sink = find_in(sinks, tree.text(children.front()));
    return sink != nullptr && sink->arguments + 1 == children.size() ? sink : nullptr;
}

bool ArrayNames::is_operation(const Elaborator& names, NodeId node) const {
    switch (names.tree().form(node)) {
    case Form::Subscript:
    case Form::Listed:
    case Form::With:
    case Form::Lambda:
    case Form::Scope:
    case Form::Branch:
    case Form::Repeat:
    case Form::Sweep: return true;
    case Form::Call: break;
    default: return false;
    }
    // An `op` that a rule file declares keeps its name, whatever that is.
    Context& context = names.context();
    const std::string_view name = names.tree().text(names.tree().children(node).front());
    const Symbol symbol = context.intern(name);
    return functions.contains(name) || context.higher_order(symbol) != nullptr ||
           (operation_named(name) != nullptr && context.definitions(symbol).empty());
}

bool ArrayNames::is_about_arrays(Elaborator& names, NodeId root) const {
    const Tree& tree = names.tree();
    for (uint32_t at = tree[root].first; at <= static_cast<uint32_t>(root); at++) {
        const auto node = static_cast<NodeId>(at);
        const Form form = tree.form(node);
        if (form == Form::Range || is_operation(names, node)) return true;
        if (form != Form::Name && form != Form::Index) continue;
        const std::vector<NodeId> children = tree.children(node);
        const std::string_view word = tree.text(form == Form::Name ? node : children.front());
        const auto own = values.find(word);
        if (own != values.end() && std::ranges::any_of(own->second, rank_of)) return true;
        const Term meaning = names.lookup(word);
        const size_t given = form == Form::Name ? 0 : children.size() - 1;
        if (meaning ? shapes.contains(meaning) && given < rank_of(meaning)
                    : form == Form::Index && names.in_pattern())
            return true;
    }
    return false;
}

bool is_item(Form form) {
    return form == Form::Unpack || form == Form::Binding || form == Form::AddInto ||
           form == Form::Assign || form == Form::Require || form == Form::Check;
}

bool is_control(Form form) {
    return form == Form::Branch || form == Form::Repeat || form == Form::Sweep;
}

size_t parameter_count(const Tree& tree, NodeId function) {
    return tree.form(function) == Form::Lambda
               ? tree.children(tree.children(function).front()).size()
               : SIZE_MAX;
}

std::vector<NodeId> reshaped_sizes(const Tree& tree, Nodes arguments) {
    std::vector<NodeId> sizes;
    for (const NodeId each : arguments.subspan(1))
        std::ranges::copy(tuple_parts(tree, each), std::back_inserter(sizes));
    return sizes;
}

std::vector<NodeId> tuple_parts(const Tree& tree, NodeId node) {
    return tree.form(node) == Form::Tuple ? tree.children(node) : std::vector{node};
}

std::vector<NodeId> dimensions_in(const Tree& tree, Nodes shape) {
    return shape.empty() ? std::vector<NodeId>() : tree.children(shape.front());
}

std::vector<NodeId> words_of(const Elaborator& names, NodeId pattern) {
    if (names.tree().form(pattern) != Form::Group) return {pattern};
    std::vector<NodeId> words = names.tree().children(pattern);
    if (words.empty()) names.fail(pattern, "expected a name between the brackets");
    return words;
}

std::string counted(size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace pleat
