// The first step for an array expression: resolves names, and infers the rank and element type of
// every part. It builds no term. The steps after it take the text to be well typed.
#pragma once

#include "core/elaborate/array_names.h"

namespace pleat {

class ArrayTyper {
public:
    struct Part {
        Elaborator::Slot slot;
        size_t rank = 0;
    };
    using Kind = std::vector<Part>;

    // For the text from the subtree of `first` to `last`, whose types settle together.
    ArrayTyper(Elaborator& names, const ArrayNames& top, NodeId first, NodeId last);
    virtual ~ArrayTyper() = default;

    // The hint is the least rank that this use needs, which a rule's variable takes.
    Kind value(NodeId node, size_t rank_hint = 0);
    void scalar(NodeId node, Elem elem);
    void let(NodeId pattern, NodeId value);
    void item(NodeId node);
    void definition(NodeId node);

    Kind kind_of(Type type);
    void require(NodeId node, const Kind& wanted, const Kind& given);

protected:
    // A rule's typer gives a meaning to the names that these refuse.
    virtual Kind unbound(NodeId word, size_t rank_hint);
    virtual Kind call(NodeId node, Nodes children, size_t rank_hint);
    virtual Kind function(NodeId node, const std::vector<Kind>& arguments);
    virtual void bind(NodeId word, const Kind& kind) { locals_.bind(tree_.text(word), {kind}); }

    std::vector<Kind> each_value(Nodes nodes);
    Part single(NodeId node, const Kind& kind);

    Elaborator& names_;
    const Tree& tree_;

private:
    struct Local {
        Kind kind;
        bool is_accumulator = false;
    };

    Kind kind_of(Terms terms);
    Kind value_of_form(NodeId node, size_t rank_hint);
    Kind name(NodeId word, size_t rank_hint);
    Kind scalar_operator(NodeId node, Nodes children);
    Kind scope(NodeId node, const std::function<Kind(NodeId)>& last);
    Kind body(const std::function<Kind()>& read);
    Kind arrays(NodeId node, size_t rank = 1);
    std::vector<Kind> rows(Nodes nodes);
    size_t indices_among(Nodes subscripts);
    Kind indexed(NodeId node, NodeId word, Nodes subscripts, size_t rank_hint);
    Kind subscripted(NodeId node, Kind kind, size_t subscripts, size_t indices);
    Kind operation(NodeId node, Op op, Nodes arguments, size_t rank_hint);
    Kind derived(Derived which, Nodes arguments);
    Kind alike(Nodes nodes, const std::vector<Kind>& kinds);
    Kind combined(Nodes arguments, const Kind& values);
    Kind reduction(NodeId call);
    Kind stream(Nodes arguments);
    Kind accumulate(NodeId node, Nodes arguments);
    Kind sweep(Nodes children);
    Kind sink(NodeId node);
    void accumulation(NodeId target, NodeId amount, ElemSet allowed);

    const ArrayNames& top_;
    LocalNames<Local> locals_;
    int depth_ = 0;
    int accumulators_ = 0;
    bool is_in_sweep_ = false;  // Directly, and not in a function or an arm inside it.
};

}  // namespace pleat
