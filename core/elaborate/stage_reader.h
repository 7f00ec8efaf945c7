// The stages of one scope: first definitions, updates, `const` loops, and calls that make stages.
#pragma once

#include "core/elaborate/let_reads.h"
#include "core/elaborate/stage_expressions.h"

namespace pleat {

class StageReader {
public:
    explicit StageReader(StageNames& scope) : scope_(scope) {}

    // Whether the item is this reader's, whatever it says about arrays.
    bool is_for_stages(NodeId item) const;
    void read(NodeId item);
    LetReads& lets() { return lets_; }

private:
    // What a function takes or gives: a scalar, an array, or else a family.
    struct Handed {
        Term term;
        Family family{};
    };

    void read_all(NodeId block);
    void read_named(NodeId let);
    void update(NodeId node);
    void read_assignment(NodeId node);
    void read_definition(NodeId target, NodeId value, std::optional<Type> extern_type);
    void note_untyped_parts(Term stage, NodeId node, Term value);

    bool is_stages(NodeId value) const;
    void read_made(NodeId names, NodeId value);
    // Each makes stages of these full names, which stand at `place`.
    std::vector<Handed> made(NodeId value, const std::vector<std::string>& names, NodeId place);
    std::vector<Handed> call(NodeId node, const std::vector<std::string>& names);
    Term with_edges(NodeId call, const std::string& name, NodeId place);
    Term copy(Term source, const std::string& name, NodeId place);

    Handed argument(NodeId node, const std::string& name);
    Region inside_of(NodeId source, Term array);
    Values coordinates_like(Term array) const;

    StageNames& scope_;
    StageProgram& program_ = scope_.program;
    Elaborator& names_ = scope_.names;
    const Tree& tree_ = names_.tree();
    StageExpressions expressions_{scope_};
    LetReads lets_{names_, program_.items};
};

}  // namespace pleat
