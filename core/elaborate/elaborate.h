// From syntax trees to typed terms. `infer` gathers what an expression demands of its types, and
// `build` makes the term, so that several expressions can settle their types together.
#pragma once

#include <map>
#include <optional>

#include "core/elaborate/inference.h"
#include "core/syntax/tree.h"
#include "core/term/term.h"

namespace pleat {

struct SourceMap;

enum class FreeNames : uint8_t {
    Refused,
    Variables,         // Of type `index`, unless written otherwise or used as conditions.
    PatternVariables,  // Of the rule's type, unless written or forced otherwise.
};

// `c0`, `c1` and so on, which in a pattern match constants.
bool is_constant_name(std::string_view name);

// Whether the language gives the name a meaning as a function, which no user may take.
bool is_builtin_function(std::string_view name);

Error unknown_type(Location where, std::string_view name);

class Elaborator {
public:
    Elaborator(Context& context, const Tree& tree, FreeNames free_names);

    // If set, is told where each access and check was read.
    SourceMap* source_map = nullptr;
    // Gives the check back.
    Term placed(NodeId node, Term check) const;

    void infer(NodeId root);
    void require_type(NodeId node, Type type);
    // The same, and for each part of a tuple that is written out.
    void require_value(NodeId node, Type type);
    void require_same_type(NodeId a, NodeId b);
    Term build(NodeId root);
    Term expression(NodeId root, std::optional<Type> type = std::nullopt);

    // Forgets the free variables, and gives those to come this type by default.
    void restart(Elem default_elem = Elem::Index);

    // Gives a name a meaning until the matching `unbind`.
    void bind(std::string_view name, Term value);
    void unbind(std::string_view name);
    // Null if the name has no meaning.
    Term lookup(std::string_view name);
    Term array_named(NodeId word);
    Type type_named_by(NodeId word) const;
    // Type variables beside `T`. They outlast `restart`.
    void bind_type(std::string_view name, Elem elem);
    void unbind_types() { type_variables_.clear(); }
    // What each `t @ PATTERN` since `restart` was built as.
    std::map<std::string, Term> named_terms();

    Context& context() const { return context_; }
    const Tree& tree() const { return tree_; }
    bool in_pattern() const { return free_names_ == FreeNames::PatternVariables; }
    [[noreturn]] void fail(NodeId node, std::string message, std::string hint = "") const;
    // "Did you mean", among these and the names that have a meaning.
    std::string nearest_name(std::string_view name, std::vector<std::string> candidates = {});

    // For a reader that walks the nodes itself, as that of array expressions does. A slot is a type
    // that is still being inferred.
    struct Slot {
        uint32_t elem = 0;
        uint32_t lanes = 0;
    };
    void restart_over(NodeId first, NodeId last);
    Slot new_slot(ElemSet allowed, int lanes = LanesKnowledge::unknown);
    Slot slot_of(Type type);
    Slot scalar_variable_slot();
    void unify(NodeId at, Slot a, Slot b);
    // A literal, an operator or a call, over operands that the caller has read.
    Slot infer_over(NodeId node, std::span<const Slot> operands);
    Term build_over(NodeId node, Terms operands);
    Elem settled_elem(NodeId node, Slot slot);

    // Reads the forms that only one kind of text has, each in its turn among the other nodes.
    class Extension {
    public:
        struct Inferred {
            Slot slot;
            Term model{};  // For a tuple, any term that has its type.
        };
        virtual ~Extension() = default;
        // Empty unless the node is one of its own.
        virtual std::optional<Inferred> infer(NodeId node) = 0;
        virtual Term build(NodeId node) = 0;
    };
    void extend(Extension* extension) { extension_ = extension; }
    Slot slot_at(NodeId node) { return state(node).slot; }
    // Of an operand that has been built. Raises `Error` unless it is a defined value.
    Term operand_at(NodeId node);
    // Builds a part of the expression that is still being inferred.
    Term build_early(NodeId root);
    // As `expression`, but a part or an arm of a `select` may be `undef`.
    Term stored_value(NodeId root, std::optional<Type> type);

private:
    // What a name stands for: a term, the value of a `let`, or else a free variable.
    struct Meaning {
        Term term;
        std::optional<NodeId> node;
        Slot slot;
        bool is_written = false;
    };
    struct NodeState {
        Slot slot;
        Op op = Op::Const;  // What a call turned out to be.
        Symbol name{};
        std::optional<NodeId> alias;  // The node whose value this one has.
        Term term;
        Slot first_result;  // Of a call. Any others follow it.
        bool is_extension = false;
    };
    using Typings = std::vector<std::vector<Elem>>;  // Each lists the operands, then the results.
    // A call whose typing is not yet chosen. Its classes lie in a row.
    struct Overloaded {
        NodeId node;
        uint32_t first;
        Typings typings;
    };
    using Children = std::span<const NodeId>;

    NodeState& state(NodeId node) { return states_[static_cast<uint32_t>(node) - first_node_]; }
    std::vector<Meaning>& meanings(Symbol name);
    std::optional<Type> find_type(std::string_view name) const;
    void unify_elems(NodeId at, Slot a, Slot b);
    void unify_lanes(NodeId at, Slot a, Slot b);

    void infer_node(NodeId node, Children children);
    void infer_name(NodeId node, NodeId word, std::optional<Type> written);
    void infer_named(NodeId node, NodeId word);
    bool is_measured_type(NodeId name);
    Slot infer_operator(NodeId node, Op op, Children operands);
    Slot infer_call(NodeId node, NodeId word, Children arguments);
    Slot infer_cast(NodeId node, Type to, NodeId operand);
    Slot infer_vector(NodeId node, Op op, Children arguments);
    Slot infer_read(NodeId node, NodeId word, Children coordinates);
    Slot infer_part(NodeId node, NodeId whole, NodeId number);
    NodeId resolved(NodeId node);

    Slot infer_overloaded(NodeId node, Children arguments, Typings typings);
    Slot infer_declared(NodeId node, Children arguments);
    Slot infer_same_width(NodeId node, Children operand, ElemSet from, ElemSet to);
    void narrow(Overloaded& call);
    void settle_overloaded();
    std::vector<Slot> slots_of_parts(NodeId node);
    Term build_declared(NodeId node, Terms arguments);

    void require_defined(NodeId node);
    Type settled_type(NodeId node);
    Term build_node(NodeId node, Children children);
    Term build_variable(NodeId node);
    Term build_literal(NodeId node);
    Term build_call(NodeId node, Terms arguments);
    Term build_width(NodeId node, Elem of);
    Term build_select(NodeId node, Terms arguments);

    Context& context_;
    const Tree& tree_;
    FreeNames free_names_;
    Extension* extension_ = nullptr;
    Elem default_elem_ = Elem::Index;
    Classes<ElemKnowledge> elems_;
    Classes<LanesKnowledge> lanes_;
    std::vector<NodeState> states_;  // From `first_node_` on.
    uint32_t first_node_ = 0;
    std::vector<std::vector<Meaning>> meanings_;  // By symbol, innermost last.
    std::vector<Symbol> transient_;               // Names of free variables and of lets.
    std::map<std::string, Elem, std::less<>> type_variables_;
    std::vector<Overloaded> overloaded_;
    std::vector<NodeId> named_;
    std::vector<NodeId> children_;
    std::vector<Term> operands_;
};

// Empty if the literal does not fit the type.
std::optional<Scalar> literal_value(std::string_view text, Elem elem);

// One expression, whose free variables are of type `index` unless written otherwise.
Term parse_term(Context& context, const SourcePtr& source);
inline Term parse_term(Context& context, std::string text) {
    return parse_term(context, make_source("<expression>", std::move(text)));
}

}  // namespace pleat
