// A pass is a name, a description and a function. A compiler is a list of them.
#pragma once

#include "core/compile/target_traits.h"
#include "core/ir/pipeline.h"
#include "core/reason/oracle.h"
#include "core/rewrite/rewriter.h"

namespace pleat {

// A decision that a pass took, or did not take, and why.
struct Remark {
    std::string pass;
    Location where;
    std::string message;
    bool is_warning = false;  // It says that what the schedule asks for is not done.
};

// A loop that a directive gave an attribute.
struct LoopRequest {
    Term counter;
    Term attribute;

    bool operator==(const LoopRequest&) const = default;
};

// What passes work with: the pipeline, and reasoning that keeps its caches from pass to pass.
class Compilation {
public:
    explicit Compilation(Pipeline source);
    // The rules, which must outlive it, stand in for the shipped simplifier.
    Compilation(Pipeline source, const Ruleset& simplifier);

    Pipeline pipeline;
    Oracle oracle;
    std::vector<Remark> remarks;
    std::vector<LoopRequest> requests;  // Those that `check_requests` has yet to look for.
    std::string current_pass;
    std::vector<Ruleset> additions;  // The user's rulesets, of which some join shipped ones.
    Term widened;       // The last body whose `index.wide` marks were known to be right.
    double effort = 1;  // Scales the budget of each pass.
    FloatModel floats = FloatModel::Exact;  // With fast maths, passes take them for real numbers.
    TargetTraits target;

    Context& context() const { return pipeline.context(); }
    Facts& facts() { return oracle.facts(); }
    bool known(Term claim) { return facts().known(claim); }
    // Expressions and statements, under the facts in scope. A program's arithmetic is checked for
    // overflow only once it has loops, and until then is made no larger.
    Term simplify(Term term) {
        return (pipeline.level == Level::Arrays ? cautious_simplifier_ : simplifier_)(term);
    }
    Range simplify(Range range) { return {simplify(range.begin), simplify(range.end)}; }

    void remark(Term array, std::string message) {
        remarks.push_back({current_pass, pipeline.location_of(array), std::move(message)});
    }
    void warn(Location where, std::string message) {
        remarks.push_back({current_pass, std::move(where), std::move(message), true});
    }

    // Shows each firing of the simplifier, and of any `PassRewriter`.
    void observe(const std::function<void(const Firing&)>& observer);
    const std::function<void(const Firing&)>& observer() const { return observer_; }

    // The statement with `change` applied to each statement directly inside it, under the facts
    // that hold there.
    Term map_children(Term statement, const std::function<Term(Term)>& change);

    // Replaces each statement with this operator, outer ones first, under the facts that hold
    // there. `change` goes on into the statement, if it wants to, with `rewrite_inside`.
    Term rewrite(Term statement, Op op, const std::function<Term(Term)>& change);
    Term rewrite_inside(Term statement, Op op, const std::function<Term(Term)>& change);

private:
    Rewriter simplifier_;
    Rewriter cautious_simplifier_;
    std::function<void(const Firing&)> observer_;
};

struct Pass {
    std::string name;
    std::string description;
    std::optional<Level> takes;  // Empty for a pass that works at every level, and keeps it.
    std::optional<Level> gives;
    std::function<void(Compilation&)> run;
    bool is_optional = false;  // Whether the result is the same without it.
};

// Those of a user's rulesets that join the shipped one, and then that.
Ruleset joined(std::span<const Ruleset> additions, const Ruleset& shipped);

// A user's own ruleset may have the name of a shipped one, and takes no additions.
enum class Origin : bool { Shipped, Own };

// A ruleset is a pass with no further code.
Pass ruleset_pass(Ruleset rules, Origin origin = Origin::Shipped);

struct PassHooks {
    bool verifies = false;  // Runs the verifier after each pass.
    std::function<void(const Pass& pass, double seconds)> after;
};

// Raises `Error` if a pass is handed IR of a level that it does not take.
void run_passes(Compilation& compilation, const std::vector<Pass>& passes,
                const PassHooks& hooks = {});

}  // namespace pleat
