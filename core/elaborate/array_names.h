// What the steps that read array expressions share: what names mean, and how patterns bind them.
#pragma once

#include <unordered_map>

#include "core/elaborate/elaborate.h"
#include "core/ir/arrays.h"

namespace pleat {

using Nodes = std::span<const NodeId>;

struct NamedFunction {
    Term lambda;  // Takes the sizes, then the parameters. In a rule it is a variable.
    size_t sizes = 0;
    size_t nodes = 0;
    bool is_ragged = false;  // Whether only its body knows the size of a result.
};

// What the library writes as a map.
enum class Derived : uint8_t { No, Reverse, Stride, Concat };

// An operation that the text can call.
struct ArrayOperation {
    std::string_view usage;
    Op op;
    size_t arguments;
    bool takes_more = false;
    Derived derived = Derived::No;
};
// Null if there is none. A sink is what a sweep gives.
const ArrayOperation* operation_named(std::string_view name);
const ArrayOperation* sink_called_by(const Tree& tree, NodeId node);

// The top level, beside the scalars and stages that the Elaborator knows.
struct ArrayNames {
    // A tuple of arrays and an array of tuples are the same: a term for each part.
    std::unordered_map<std::string_view, Values> values;
    std::unordered_map<std::string_view, NamedFunction> functions;
    TermMap<Shape> shapes;
    TermSet stored;  // Inputs and results. Any other array is a stage.

    bool has(std::string_view name) const {
        return values.contains(name) || functions.contains(name);
    }
    // Whether the node is an array operation, a block or the call of a `def`.
    bool is_operation(const Elaborator& names, NodeId node) const;
    // Whether the Elaborator alone cannot read the expression.
    bool is_about_arrays(Elaborator& names, NodeId root) const;
};

// Names in nested scopes.
template <typename Meaning>
class LocalNames {
public:
    // Null if the name is not bound.
    const Meaning* find(std::string_view name) const {
        const auto found = meanings_.find(name);
        return found == meanings_.end() || found->second.empty() ? nullptr : &found->second.back();
    }
    void bind(std::string_view name, Meaning meaning) {
        order_.push_back(name);
        meanings_[name].push_back(std::move(meaning));
    }
    // Unbinds what `read` binds.
    auto scoped(const auto& read) {
        const size_t outer = order_.size();
        auto result = read();
        for (; order_.size() > outer; order_.pop_back()) meanings_[order_.back()].pop_back();
        return result;
    }
    std::vector<std::string> all() const { return {order_.begin(), order_.end()}; }

private:
    std::unordered_map<std::string_view, std::vector<Meaning>> meanings_;
    std::vector<std::string_view> order_;
};

// Whether a child of a `Scope` is no expression.
bool is_item(Form form);
// Whether it is an `if`, a `loop` or a `sweep`, which may only add into an accumulator.
bool is_control(Form form);
// Of a function that is written out. Any other takes all that it is handed.
size_t parameter_count(const Tree& tree, NodeId function);
// Those after the array, which may stand in brackets of their own.
std::vector<NodeId> reshaped_sizes(const Tree& tree, Nodes arguments);
// The parts of a tuple that is written out, or else the node.
std::vector<NodeId> tuple_parts(const Tree& tree, NodeId node);
// The sizes in the optional shape of a declaration.
std::vector<NodeId> dimensions_in(const Tree& tree, Nodes shape);
std::vector<NodeId> words_of(const Elaborator& names, NodeId pattern);
// "1 part", "2 parts".
std::string counted(size_t count, std::string_view noun);

template <typename Part>
std::vector<Part> joined(const std::vector<std::vector<Part>>& groups) {
    std::vector<Part> all;
    for (const auto& each : groups) all.insert(all.end(), each.begin(), each.end());
    return all;
}

template <typename Part>
using NamedParts = std::vector<std::pair<NodeId, std::vector<Part>>>;

// Each word of the pattern, with its share of the value.
template <typename Part>
NamedParts<Part> taken_apart(const Elaborator& names, NodeId pattern,
                             const std::vector<Part>& value) {
    const std::vector<NodeId> words = words_of(names, pattern);
    if (words.size() == 1) return {{words[0], value}};
    if (words.size() != value.size())
        names.fail(pattern, "there are " + counted(words.size(), "name") +
                                " here, for a value of " + counted(value.size(), "part"));
    NamedParts<Part> named;
    for (const Part& each : value) named.push_back({words[named.size()], {each}});
    return named;
}

// Likewise for the patterns of a function, which has one for each argument or for each part.
template <typename Part>
NamedParts<Part> handed_to(const Elaborator& names, NodeId group,
                           const std::vector<std::vector<Part>>& arguments) {
    const std::vector<NodeId> patterns = names.tree().children(group);
    const std::vector<Part> parts = joined(arguments);
    const bool is_spread = patterns.size() != arguments.size();
    if (is_spread && patterns.size() != parts.size())
        names.fail(group, "this function has " + counted(patterns.size(), "parameter") +
                              ", but is handed " + std::to_string(arguments.size()));
    NamedParts<Part> named;
    for (size_t i = 0; i < patterns.size(); i++)
        std::ranges::move(
            taken_apart(names, patterns[i], is_spread ? std::vector{parts[i]} : arguments[i]),
            std::back_inserter(named));
    return named;
}

}  // namespace pleat
