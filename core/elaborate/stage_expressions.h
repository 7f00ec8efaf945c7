// The expressions that only stages have: calls of a `def`, inline reductions, reads of a family's
// stage, and runs of coordinates.
#pragma once

#include "core/elaborate/stage_names.h"

namespace pleat {

class StageExpressions : public Elaborator::Extension {
public:
    explicit StageExpressions(StageNames& scope) : scope_(scope) { names_.extend(this); }
    ~StageExpressions() override { names_.extend(nullptr); }
    StageExpressions(const StageExpressions&) = delete;
    StageExpressions& operator=(const StageExpressions&) = delete;

    std::string owner;  // The stages that reductions make are named after it.
    Term updated;       // The stage whose update is being read, if any.
    Values guards;      // The conditions of its `if`s that are open.

    // Whether the text reads a family, or has a reduction and no array operation.
    bool is_for_stages(NodeId root) const;
    // Raises `Error` at anything in the text that a stage cannot hold.
    void screen(NodeId root) const;
    // How many coordinates the run of this name stands for in the first read that has it.
    size_t length_of_run(NodeId run, NodeId root);

    std::optional<Inferred> infer(NodeId node) override;
    Term build(NodeId node) override;

private:
    enum class Kind : uint8_t { Plain, Piece, Counter, Reduction, Def, Member, Read };

    Kind kind_of(NodeId node) const;
    bool is_array_code(NodeId node) const;
    bool is_followed_by(NodeId node, Form form) const;
    // Of an `Index` or a `Subscript`.
    std::vector<NodeId> coordinates_in(NodeId read) const;
    Term array_read_by(NodeId read);
    const std::vector<Term>& run_at(NodeId run) const;

    Inferred infer_reduction(NodeId call);
    Inferred infer_def(NodeId call);
    Inferred infer_read(NodeId node);
    Term build_reduction(NodeId call);
    Term build_def(NodeId call);
    Term build_read(NodeId node);
    std::vector<Type> parameter_types(NodeId call);

    StageNames& scope_;
    Elaborator& names_ = scope_.names;
    const Tree& tree_ = names_.tree();
    std::map<NodeId, Term> settled_;  // What `infer` found, for `build`.
};

}  // namespace pleat
