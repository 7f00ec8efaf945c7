#include "passes/stages/rfactor.h"

#include <fmt/format.h>

#include <algorithm>

#include "passes/stages/combiner.h"
#include "passes/stages/updates.h"

namespace pleat {
namespace {

class Factorer {
public:
    Factorer(Compilation& compilation, const Stage& stage, ScheduledDefinition& update,
             const Directive& directive)
        : compilation_(compilation),
          update_(update),
          where_(directive.where),
          kept_(directive.arguments.front()),
          first_coordinates_(stage.definitions.front().define.coordinates),
          define_(with_own_tests_as_selects(update.define)) {
        made_.array = directive.arguments.back();
        made_.written_as = stage.written_as;
    }

    Stage run() {
        check_request();
        const Combiner combiner = find_combiner();
        std::vector<Split> others;
        for (const Split& split : update_.splits) {
            if (write_out(split)) continue;
            if (names(split, kept_)) fail_for_name(kept_);
            others.push_back(split);
        }
        take_out_loop();
        make_partial_stage(combiner);
        update_.splits = others;
        make_combining_update(combiner);
        return std::move(made_);
    }

private:
    [[noreturn]] void fail(const std::string& reason, std::string hint = "") const {
        throw Error(where_,
                    fmt::format("'{}' cannot be factored over '{}': {}", define_.array.name(),
                                kept_.name(), reason),
                    std::move(hint));
    }

    [[noreturn]] void fail_for_name(Term loop) const {
        fail(fmt::format("the name '{}' is already in use", loop.name()));
    }

    static bool names(const Split& split, Term loop) {
        return split.whole == loop.name() || split.outer == loop.name() ||
               split.inner == loop.name();
    }

    void check_request() {
        std::vector<std::string_view> loops;
        bool is_scheduled = update_.reordered_reduction || !update_.versions.empty() ||
                            std::ranges::any_of(update_.splits, &Split::is_fusion);
        for (const Dimension& each : update_.dimensions) {
            if (each.is_reduction) loops.emplace_back(each.name);
            is_scheduled |= each.is_reduction && !each.attributes.empty();
        }
        if (std::ranges::count(loops, kept_.name()) == 0)
            fail("that is a plain coordinate, and no loop of an update");
        if (is_scheduled)
            fail("its loops have had more done to them than splitting", "put rfactor first");
        is_outermost_ = loops.front() == kept_.name();
        is_last_ = !is_outermost_ && loops.back() == kept_.name();
    }

    Combiner find_combiner() const {
        if (!reads_only_its_place(define_)) fail("it reads other elements than the one it updates");
        const std::optional<Combiner> combiner = combiner_of(define_, compilation_.floats);
        if (!combiner)
            fail("its update is not known to be associative",
                 "sums of integers, min, max and their kind are; sums of floats need --fast-math");
        if (!is_outermost_ && !combiner->is_known_to_commute &&
            !update_commutes(define_, compilation_.floats))
            fail("its result may depend on the order of the iterations", "keep the outermost loop");
        return *combiner;
    }

    // Makes two loops of one, if the split is of a loop of the update.
    bool write_out(const Split& split) {
        std::vector<Term> steps = steps_of(define_);
        const auto whole = std::ranges::find_if(steps, [&](Term each) {
            return each.is(Op::For) && Loop::of(each).variable.name() == split.whole;
        });
        if (whole == steps.end()) return false;
        const Loop loop = Loop::of(*whole);
        const Term outer = context_.variable(split.outer);
        const Term inner = context_.variable(split.inner);
        for (const Term each : {outer, inner}) {
            if (each != loop.variable &&
                (uses(define_.value, each) || is_given(compilation_.pipeline, each)))
                fail_for_name(each);
        }
        const Term zero = context_.index(0);
        const Term start = loop.range.begin + outer * split.factor;
        Term inside;
        if (inner == kept_) {
            const Term position = context_.fresh(split.whole);
            inside = serial_loop(inner, {zero, split.factor},
                                 let(position, start + inner,
                                     if_then(position < loop.range.end,
                                             substitute(loop.body, loop.variable, position))));
        } else {
            inside = serial_loop(inner, {start, min(start + split.factor, loop.range.end)},
                                 substitute(loop.body, loop.variable, inner));
        }
        const Range count{zero, (loop.range.extent() + split.factor - 1) / split.factor};
        define_.value = around({steps.begin(), whole}, serial_loop(outer, count, inside));
        made_.spent_splits.push_back(split);
        return true;
    }

    // Its counter becomes a coordinate, and a test keeps that to the loop's range.
    void take_out_loop() {
        for (const Term step : steps_of(define_)) {
            if (!step.is(Op::For) || Loop::of(step).variable != kept_) {
                partial_steps_.push_back(step);
                continue;
            }
            range_ = Loop::of(step).range;
            for (const Term outer : partial_steps_) {
                if (outer.is(Op::If) ? range_.extent().reads_memory()
                                     : uses(range_.extent(), bound_variables(outer).front()))
                    fail("its range depends on a loop or a test around it");
            }
            entry_tests_ = tests_of_entry(partial_steps_, define_.coordinates);
            partial_steps_.push_back(if_then(range_.holds(kept_), step));
        }
    }

    // Lanes lie side by side, and the rows of threads apart.
    std::vector<Term> with_kept(std::vector<Term> coordinates) const {
        coordinates.insert(is_last_ ? coordinates.end() : coordinates.begin(), kept_);
        return coordinates;
    }

    // A plain variable for each dimension of the stage.
    std::vector<Term> plain_place() const {
        const Provide provide = define_.provide();
        std::vector<Term> place = provide.coordinates;
        for (size_t d = 0; d < place.size(); d++) {
            if (std::ranges::count(define_.coordinates, place[d]) > 0 &&
                provide.dimension_of(place[d]) == d)
                continue;
            const Term own = first_coordinates_[d];
            const auto names_it = [&](const Split& each) { return names(each, own); };
            const bool is_taken =
                std::ranges::any_of(update_.splits, names_it) || own == kept_ ||
                std::ranges::count(define_.coordinates, own) > 0 ||
                std::ranges::count(update_.dimensions, own.name(), &Dimension::name) > 0;
            place[d] = is_taken ? context_.fresh(own.name()) : own;
        }
        return place;
    }

    void make_partial_stage(const Combiner& combiner) {
        place_ = plain_place();
        made_.definitions.push_back(
            unscheduled({{with_kept(place_), made_.array, tuple(combiner.neutral)}}, where_));
        const Provide whole = define_.provide();
        const std::vector<Term> coordinates = with_kept(whole.coordinates);
        const Term value = transform(whole.value, Op::Read, [&](Term each) {
            return array_of(each) == whole.array ? read(made_.array, coordinates) : each;
        });
        const Term body = around(partial_steps_, Provide{made_.array, coordinates, value}.term());
        std::vector<Dimension>& loops =
            made_.definitions
                .emplace_back(unscheduled({{with_kept(define_.coordinates), made_.array, body}},
                                          update_.where))
                .dimensions;
        if (!is_last_) return;
        const auto own = std::ranges::find(loops, kept_, &Dimension::coordinate);
        std::rotate(own, own + 1, loops.end());
    }

    void make_combining_update(const Combiner& combiner) {
        TermMap<Term> parts;
        for (size_t i = 0; i < combiner.left.size(); i++) {
            parts[combiner.left[i]] = part(read(define_.array, place_), i);
            parts[combiner.right[i]] = part(read(made_.array, with_kept(place_)), i);
        }
        const Term step =
            Provide{define_.array, place_, substitute(tuple(combiner.combined), parts)}.term();
        std::vector<Dimension>& loops = update_.dimensions;
        std::erase_if(loops, [&](const Dimension& each) {
            return each.is_reduction && each.name != kept_.name();
        });
        for (const Term each : place_) {
            if (std::ranges::count(define_.coordinates, each) > 0) continue;
            loops.insert(std::ranges::find(loops, true, &Dimension::is_reduction),
                         {std::string(each.name()), false, {}, 0, {}, each});
        }
        update_.define = {
            {place_, define_.array, around(entry_tests_, serial_loop(kept_, range_, step))}};
    }

    Compilation& compilation_;
    Context& context_ = compilation_.context();
    ScheduledDefinition& update_;
    const Location& where_;
    Term kept_;
    Terms first_coordinates_;
    Define define_;
    Stage made_;
    bool is_outermost_ = false;
    bool is_last_ = false;  // Whether the loop is the innermost of several.
    Range range_;
    std::vector<Term> partial_steps_;
    std::vector<Term> entry_tests_;  // Of the steps around the kept loop.
    std::vector<Term> place_;
};

}  // namespace

Stage factored(Compilation& compilation, const Stage& stage, ScheduledDefinition& update,
               const Directive& directive) {
    return Factorer(compilation, stage, update, directive).run();
}

}  // namespace pleat
