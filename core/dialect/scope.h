// What the readers of declarations and of rules share: a dialect's types, and Pleat's expressions
// inside a dialect's text.
#pragma once

#include "core/dialect/dialect.h"
#include "core/syntax/tree.h"

namespace pleat {

// The types of `T` and of the other type variables.
using TypeChoice = std::vector<std::pair<std::string_view, Elem>>;
using NameTable = std::map<std::string_view, Term>;

struct DialectScope {
    Context& context;
    const Tree& tree;
    Dialect* dialect = nullptr;

    [[noreturn]] void fail(NodeId node, std::string message, std::string hint = "") const;
    void require_small(NodeId declaration) const;

    // Of a group of types and classes.
    ElemSet types(NodeId group) const;
    // Every combination of `for TYPES with U in TYPES`. With nothing listed, one empty choice.
    std::vector<TypeChoice> choices(NodeId group) const;
    Elem type(NodeId word, const TypeChoice& choice) const;
    std::string text(const TypeChoice& choice) const;

    // An expression over the given names, with Pleat's `op`s expanded. Each of the `calls` is read
    // as a name, which is its whole text.
    Term formula(NodeId root, const TypeChoice& choice, const NameTable& names, Elem type,
                 std::span<const NodeId> calls = {}) const;
    // The first node below `root` with this text, or else `root`.
    NodeId place_of(std::string_view text, NodeId root) const;
};

// Some variables may only make a condition truer, so they stand under `&&`, `||` and the arms of a
// `select` alone. Gives one that stands elsewhere, or null.
Term misplaced_variable(Term condition, const std::function<bool(Term)>& is_special);

}  // namespace pleat
