#include "passes/stages/schedule.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/ir/versions.h"
#include "core/term/canonical.h"
#include "core/term/evaluate.h"
#include "passes/stages/rfactor.h"
#include "passes/stages/updates.h"

namespace pleat {
namespace {

constexpr int64_t largest_factor = int64_t{1} << 40;

constexpr std::array<std::string_view, 4> tail_names{"guard", "predicate", "shift_inwards",
                                                     "round_up"};

// Null if the definition has no such version.
ScheduledDefinition* version_of(ScheduledDefinition& definition, Term condition) {
    if (definition.condition == condition) return &definition;
    for (ScheduledDefinition& each : definition.versions) {
        if (ScheduledDefinition* found = version_of(each, condition)) return found;
    }
    return nullptr;
}

// `runs` is null for the general version.
void add_splits(const ScheduledDefinition& definition, Term runs, std::vector<Split>& splits) {
    for (Split split : definition.splits) {
        if (split.is_fusion()) continue;
        if (runs && !split.factor.is(Op::Const))
            split.factor = select(runs, split.factor, like(split.factor, 1));
        splits.push_back(split);
    }
    for (const ScheduledDefinition& each : definition.versions) {
        add_splits(each, runs ? both(runs, each.condition) : each.condition, splits);
        runs = runs ? both(runs, negation(each.condition)) : negation(each.condition);
    }
}

class DirectiveReader {
public:
    DirectiveReader(Compilation& compilation, Stage& stage, const Directive& directive)
        : compilation_(compilation), stage_(stage), directive_(directive) {}

    std::optional<Stage> made;  // A stage that the directive adds before its own.

    void apply() {
        struct Form {
            std::string_view usage;
            size_t least;
            size_t most;
            void (DirectiveReader::*apply)();
            bool is_of_loops = false;  // Whether one version may have it and another not.
        };
        static const auto& forms = *new std::map<std::string, Form>{
            {"split", {"(loop, outer, inner, factor)", 4, 5, &DirectiveReader::split, true}},
            {"tile",
             {"(y, x, yo, xo, yi, xi, y_factor, x_factor)", 6, 9, &DirectiveReader::tile, true}},
            {"fuse", {"(outer, inner, fused)", 3, 3, &DirectiveReader::fuse, true}},
            {"reorder", {"(outermost, ..., innermost)", 2, 64, &DirectiveReader::reorder, true}},
            {"parallel", {"(loop)", 1, 1, &DirectiveReader::parallel, true}},
            {"vectorize", {"(loop, lanes)", 1, 3, &DirectiveReader::expand, true}},
            {"unroll", {"(loop, copies)", 1, 3, &DirectiveReader::expand, true}},
            {"atomic", {"", 0, 0, &DirectiveReader::atomic, true}},
            {"carry", {"", 0, 0, &DirectiveReader::carry, true}},
            {"specialize", {"(condition)", 1, 1, &DirectiveReader::specialize, true}},
            {"rfactor", {"(loop, new_stage)", 2, 2, &DirectiveReader::rfactor}},
            {"compute_inline", {"", 0, 0, &DirectiveReader::compute_inline}},
            {"async", {"", 0, 0, &DirectiveReader::async}},
            {"ring", {"(slots)", 1, 1, &DirectiveReader::ring}},
            {"compute_root", {"", 0, 0, &DirectiveReader::place}},
            {"compute_at", {"(stage.loop)", 1, 1, &DirectiveReader::place}},
            {"store_root", {"", 0, 0, &DirectiveReader::place}},
            {"store_at", {"(stage.loop)", 1, 1, &DirectiveReader::place}},
            {"hoist_storage",
             {"(stage.loop) or hoist_storage(root)", 1, 1, &DirectiveReader::place}},
            {"fold", {"(dimension, factor)", 2, 2, &DirectiveReader::fold}},
            {"fold_backward", {"(dimension, factor)", 2, 2, &DirectiveReader::fold}},
            {"store_in", {"(stack) or store_in(heap)", 1, 1, &DirectiveReader::store_in}},
            {"prefetch", {"(array, loop, iterations_ahead)", 2, 3, &DirectiveReader::prefetch}},
        };
        const auto form = forms.find(directive_.name);
        if (form == forms.end()) {
            std::vector<std::string> names;
            names.reserve(forms.size());
            for (const auto& entry : forms) names.push_back(entry.first);
            const std::string nearest = suggestion(directive_.name, names);
            fail(fmt::format("unknown directive '{}'", directive_.name),
                 nearest.empty() ? fmt::format("the directives are {}", fmt::join(names, ", "))
                                 : nearest);
        }
        if (count() < form->second.least || count() > form->second.most)
            fail(fmt::format("write {}{}", directive_.name, form->second.usage));
        if (directive_.definition >= std::ssize(stage_.definitions))
            fail(fmt::format("'{}' has no update number {}", stage_.array.name(),
                             directive_.definition));
        if (directive_.version && !form->second.is_of_loops)
            fail(fmt::format("{} is for the whole stage, and not for one version", directive_.name),
                 "put it before specialize, or on a line of its own");
        (this->*form->second.apply)();
    }

private:
    using Dimensions = std::vector<Dimension>;

    [[noreturn]] void fail(std::string message, std::string hint = "") const {
        throw Error(directive_.where, std::move(message), std::move(hint));
    }
    size_t count() const { return directive_.arguments.size(); }

    std::string name(size_t position) const {
        if (!directive_.arguments[position].is(Op::Var))
            fail(fmt::format("argument {} of {} must be a name", position + 1, directive_.name));
        return std::string(directive_.arguments[position].name());
    }

    // An expression over sizes and scalar inputs.
    Term invariant(size_t position) const {
        const Term value = directive_.arguments[position];
        for (const Term variable : free_variables(value)) {
            if (variable.type().is_array() || !is_given(pipeline_, variable)) {
                fail(fmt::format("'{}' is not a size or a scalar input", variable.name()));
            }
        }
        return value;
    }

    // The argument there, if there is one.
    TailStrategy tail(size_t position) const {
        if (position >= count()) return TailStrategy::Guard;
        const Term word = directive_.arguments[position];
        const auto* found = std::ranges::find(tail_names, word.is(Op::Var) ? word.name() : "");
        if (found == tail_names.end())
            fail(fmt::format("argument {} of {} must be a tail strategy", position + 1,
                             directive_.name),
                 fmt::format("they are {}", fmt::join(tail_names, ", ")));
        return static_cast<TailStrategy>(found - tail_names.begin());
    }

    Term amount(size_t position) const {
        const Term value = invariant(position);
        if (value.type() != Elem::Index) fail("type clash: a factor is an index");
        const std::optional<Scalar> constant = evaluate(value, {});
        if (constant && (constant->bits < 1 || constant->bits > largest_factor))
            fail("a factor runs from 1 to 2^40");
        return constant ? context_.constant(*constant) : value;
    }

    static Dimensions::iterator find(ScheduledDefinition& definition, const std::string& loop) {
        return std::ranges::find(definition.dimensions, loop, &Dimension::name);
    }

    // The definitions that have all of the first `loops` arguments as loops. There must be one.
    std::vector<ScheduledDefinition*> having(size_t loops) {
        std::vector<ScheduledDefinition*> found;
        std::vector<std::string> known;
        for (size_t i = 0; i < stage_.definitions.size(); i++) {
            ScheduledDefinition* version = version_of(stage_.definitions[i], directive_.version);
            if (version == nullptr ||
                (directive_.definition >= 0 && std::cmp_not_equal(i, directive_.definition)))
                continue;
            ScheduledDefinition& definition = *version;
            if (definition.define.value.is(Op::Extern))
                fail("an extern stage has no loops to schedule");
            bool has_all = true;
            for (size_t j = 0; j < loops; j++)
                has_all &= find(definition, name(j)) != definition.dimensions.end();
            if (has_all) found.push_back(&definition);
            for (const Dimension& each : definition.dimensions) {
                if (std::ranges::count(known, each.name) == 0) known.push_back(each.name);
            }
        }
        for (size_t j = 0; j < loops; j++) {
            if (std::ranges::count(known, name(j)) > 0) continue;
            fail(fmt::format("'{}' has no loop '{}'", stage_.array.name(), name(j)),
                 fmt::format("its loops are: {}", fmt::join(known, ", ")));
        }
        if (found.empty())
            fail(fmt::format("no one definition of '{}' has all of these loops",
                             stage_.array.name()));
        return found;
    }

    void require_plain(const Dimension& loop, std::string_view verb) const {
        if (!loop.attributes.empty())
            fail(fmt::format("'{}' is already parallel, vectorised or unrolled", loop.name),
                 fmt::format("{} it first", verb));
    }

    // Where one directive is for all definitions, only the first is shifted.
    void settle_tail(const ScheduledDefinition& definition, Split& split) {
        has_shifted_ |= !definition.define.is_update();
        if (split.tail == TailStrategy::ShiftInwards && definition.define.is_update()) {
            if (!has_shifted_)
                fail("shift_inwards computes some elements twice, which an update must not",
                     "use guard, predicate or round_up");
            split.tail = TailStrategy::Guard;
        }
        if (split.tail != TailStrategy::RoundUp) return;
        if (pipeline_.parameter(stage_.array) != nullptr)
            fail(fmt::format("'{}' is an output, so it cannot be rounded up", stage_.array.name()),
                 "use shift_inwards");
        if (!split.coordinate || !split.factor.is(Op::Const))
            fail("round_up is for a constant factor, and a plain coordinate that is not yet split");
    }

    void split(ScheduledDefinition& definition, Split split) {
        const auto whole = find(definition, split.whole);
        require_plain(*whole, "split");
        split.where = directive_.where;
        split.coordinate = std::exchange(whole->coordinate, {});
        settle_tail(definition, split);
        for (const std::string& part : {split.outer, split.inner}) {
            if (split.outer == split.inner ||
                (part != split.whole && find(definition, part) != definition.dimensions.end())) {
                fail(fmt::format("'{}' already has a loop '{}'", stage_.array.name(), part));
            }
        }
        const int64_t factor = split.factor.is(Op::Const) ? split.factor.payload() : 0;
        const Dimension inner{split.inner, whole->is_reduction, {}, factor, {}};
        whole->name = split.outer;
        whole->most_iterations = factor == 0 ? 0 : (whole->most_iterations + factor - 1) / factor;
        definition.dimensions.insert(whole + 1, inner);
        definition.splits.push_back(split);
    }

    // The named loops take, in this order, the places that they held among themselves.
    void reorder(ScheduledDefinition& definition, const std::vector<std::string>& names) {
        const auto reductions = [&] {
            std::vector<std::string> order;
            for (const Dimension& each : definition.dimensions) {
                if (each.is_reduction) order.push_back(each.name);
            }
            return order;
        };
        const std::vector<std::string> before = reductions();
        Dimensions moved;
        for (const std::string& each : names) {
            if (std::ranges::count(names, each) > 1) fail(fmt::format("'{}' is named twice", each));
            moved.push_back(*find(definition, each));
        }
        auto next = moved.begin();
        for (Dimension& each : definition.dimensions) {
            if (std::ranges::count(names, each.name) > 0) each = *next++;
        }
        definition.reordered = directive_.where;
        if (reductions() != before) definition.reordered_reduction = directive_.where;
    }

    void mark(Dimension& dimension, Term attribute) {
        if (!dimension.attributes.empty())
            fail(fmt::format("'{}' is already parallel, vectorised or unrolled", dimension.name));
        dimension.attributes.push_back(attribute);
        dimension.scheduled_at = directive_.where;
        pipeline_.declared_at[loop_variable(stage_.array, dimension.name)] = directive_.where;
    }

    void split() {
        for (ScheduledDefinition* each : having(1))
            split(*each, {name(0), name(1), name(2), amount(3), tail(4)});
    }

    // With six arguments, the outer loops keep the old names.
    void tile() {
        const size_t inner = count() / 2 * 2 - 4;
        if (count() == 7 && !directive_.arguments.back().is(Op::Var))
            fail("write tile(y, x, yo, xo, yi, xi, y_factor, x_factor)");
        for (ScheduledDefinition* each : having(2)) {
            if (name(0) == name(1)) fail(fmt::format("'{}' is named twice", name(0)));
            for (const size_t i : {0, 1})
                split(*each, {name(i), name(inner - 2 + i), name(inner + i), amount(inner + 2 + i),
                              tail(inner + 4)});
            reorder(*each, {name(inner - 2), name(inner - 1), name(inner), name(inner + 1)});
        }
    }

    void fuse() {
        for (ScheduledDefinition* each : having(2)) {
            const auto outer = find(*each, name(0));
            const auto inner = find(*each, name(1));
            if (inner != outer + 1)
                fail(fmt::format("'{}' is not the loop just inside '{}'", name(1), name(0)),
                     "reorder them first; the outer one is named first");
            if (const auto same = find(*each, name(2));
                same != each->dimensions.end() && same != outer && same != inner)
                fail(fmt::format("'{}' already has a loop '{}'", stage_.array.name(), name(2)));
            require_plain(*outer, "fuse");
            require_plain(*inner, "fuse");
            const Wide most = Wide{outer->most_iterations} * inner->most_iterations;
            *outer = {name(2),
                      outer->is_reduction || inner->is_reduction,
                      {},
                      static_cast<int64_t>(std::min<Wide>(most, largest_factor))};
            each->dimensions.erase(inner);
            each->splits.push_back({name(2), name(0), name(1), {}, {}, directive_.where});
        }
    }

    // The version starts with the schedule so far.
    void specialize() {
        invariant(0);
        const Term condition = version_made_by(directive_);
        for (ScheduledDefinition* each : having(0)) {
            if (version_of(*each, condition) != nullptr) continue;
            ScheduledDefinition version = *each;
            version.versions.clear();
            version.condition = condition;
            version.specialized_at = directive_.where;
            each->versions.push_back(std::move(version));
        }
    }

    void rfactor() {
        const std::vector<ScheduledDefinition*> updates = having(1);
        if (updates.size() > 1)
            fail(fmt::format("several definitions of '{}' have a loop '{}'", stage_.array.name(),
                             name(0)),
                 fmt::format("say which update, as in {}(1):", stage_.array.name()));
        made = factored(compilation_, stage_, *updates.front(), directive_);
    }

    void compute_inline() {
        require_own_storage();
        for (const Directive& other : pipeline_.schedule) {
            if (other.stage == stage_.array && other.name != directive_.name)
                fail(fmt::format("compute_inline goes with no other directive, such as {}",
                                 other.name));
        }
        for (const ScheduledDefinition* each : having(0)) {
            if (each->define.coordinates.size() != each->define.provide().coordinates.size())
                fail(fmt::format("'{}' cannot be computed one element at a time",
                                 stage_.array.name()),
                     "every coordinate of each update must be a plain variable");
        }
        stage_.is_inline = true;
    }

    void reorder() {
        std::vector<std::string> names(count());
        for (size_t i = 0; i < count(); i++) names[i] = name(i);
        for (ScheduledDefinition* each : having(count())) reorder(*each, names);
    }

    void parallel() {
        for (ScheduledDefinition* each : having(1))
            mark(*find(*each, name(0)), attribute(context_, Attribute::Parallel));
    }

    // With a factor, the loop is split and its outer part keeps the name.
    void expand() {
        const bool is_vector = directive_.name == "vectorize";
        const int64_t limit = is_vector ? max_lanes : max_unrolled;
        for (ScheduledDefinition* each : having(1)) {
            std::string loop = name(0);
            if (count() >= 2) {
                if (!amount(1).is(Op::Const))
                    fail(fmt::format("the factor of {} must be a constant", directive_.name));
                const std::vector<Term> outer = std::exchange(find(*each, loop)->attributes, {});
                if (!outer.empty() && kind_of(outer[0]) != Attribute::Parallel)
                    fail(fmt::format("'{}' is already vectorised or unrolled", loop));
                loop += is_vector ? ".lane" : ".copy";
                if (find(*each, loop) != each->dimensions.end())
                    fail(fmt::format("'{}' already has this directive", name(0)));
                split(*each, {name(0), name(0), loop, amount(1), tail(2)});
                find(*each, name(0))->attributes = outer;
            }
            Dimension& dimension = *find(*each, loop);
            if (dimension.most_iterations > limit)
                fail(fmt::format("{} takes a factor of at most {}", directive_.name, limit));
            const int64_t most = dimension.most_iterations > 0
                                     ? dimension.most_iterations
                                     : pending_count(&directive_ - pipeline_.schedule.data());
            mark(dimension,
                 attribute(context_, is_vector ? Attribute::Vectorized : Attribute::Unrolled,
                           {context_.index(most)}));
        }
    }

    void atomic() {
        if (stage_.definitions.size() == 1) fail("only an update can be atomic");
        for (ScheduledDefinition* each : having(0)) each->atomic = directive_.where;
    }

    void carry() {
        for (ScheduledDefinition* each : having(0)) each->carries = directive_.where;
    }

    void async() {
        require_own_storage();
        stage_.storage.push_back(attribute(context_, Attribute::Async));
    }

    void ring() {
        require_own_storage();
        if (std::ranges::count(stage_.storage, Attribute::Ring, kind_of) > 0)
            fail(fmt::format("'{}' already has a ring", stage_.array.name()));
        if (std::ranges::none_of(pipeline_.schedule, [&](const Directive& each) {
                return each.stage == stage_.array && each.name == "hoist_storage";
            })) {
            fail(fmt::format("the ring of '{}' needs hoist_storage", stage_.array.name()),
                 "its slots must outlive the loop that takes turns in them; add "
                 "hoist_storage(root)");
        }
        stage_.storage.push_back(attribute(context_, Attribute::Ring, {amount(0)}));
    }

    void require_own_storage() const {
        if (pipeline_.parameter(stage_.array) == nullptr) return;
        fail(
            fmt::format("'{}' is an output: it is computed at the root, into the caller's memory, "
                        "so {} does not apply",
                        stage_.array.name(), directive_.name));
    }

    void place() {
        const Site site{count() == 0 ? "root" : name(0), directive_.where};
        if (!site.is_root() || directive_.name == "hoist_storage") require_own_storage();
        std::optional<Site>& slot =
            directive_.name.starts_with("compute")
                ? stage_.compute
                : (directive_.name.starts_with("store") ? stage_.store : stage_.hoist);
        if (slot && slot->loop != site.loop)
            fail(fmt::format("this contradicts {}", slot->where.text()));
        slot = site;
    }

    void fold() {
        require_own_storage();
        const Terms coordinates = stage_.definitions[0].define.coordinates;
        const auto dimension = std::ranges::find(coordinates, context_.variable(name(0)));
        if (dimension == coordinates.end())
            fail(fmt::format("'{}' has no dimension '{}' to fold", stage_.array.name(), name(0)));
        const Term number = context_.index(dimension - coordinates.begin());
        for (const Term each : stage_.storage) {
            if (each.arity() == 2 && Folding::of(each).dimension == number)
                fail(fmt::format("'{}' already has a fold", name(0)));
        }
        stage_.storage.push_back(attribute(
            context_, directive_.name == "fold" ? Attribute::Fold : Attribute::FoldBackward,
            {number, amount(1)}));
    }

    void store_in() {
        require_own_storage();
        if (name(0) != "stack" && name(0) != "heap")
            fail("write store_in(stack) or store_in(heap)");
        const Term memory = name(0) == "stack"
                                ? attribute(context_, Attribute::Stack, {context_.index(0)})
                                : attribute(context_, Attribute::Heap);
        std::erase_if(stage_.storage, [&](Term each) {
            const bool is_memory =
                kind_of(each) == Attribute::Stack || kind_of(each) == Attribute::Heap;
            if (is_memory && each != memory)
                compilation_.warn(
                    directive_.where,
                    fmt::format("this undoes the earlier store_in of '{}'", stage_.array.name()));
            return is_memory;
        });
        stage_.storage.push_back(memory);
    }

    void prefetch() {
        const Term array = directive_.arguments[0];
        if (!array.type().is_array()) fail("the first argument of prefetch is an input or a stage");
        const Site site{std::string(loop_variable(stage_.array, name(1)).name()), directive_.where};
        stage_.prefetches.push_back({array, site, count() == 3 ? amount(2) : context_.index(1)});
    }

    Compilation& compilation_;
    Pipeline& pipeline_ = compilation_.pipeline;
    Context& context_ = pipeline_.context();
    Stage& stage_;
    const Directive& directive_;
    bool has_shifted_ = false;
};

}  // namespace

bool is_given(const Pipeline& pipeline, Term variable) {
    return pipeline.is_input(variable) || std::ranges::count(pipeline.sizes(), variable) > 0;
}

ScheduledDefinition unscheduled(const Define& define, const Location& where) {
    ScheduledDefinition definition{define, where};
    for (const Term each : define.coordinates)
        definition.dimensions.push_back({std::string(each.name()), false, {}, 0, {}, each});
    for (const Term step : steps_of(define)) {
        if (step.is(Op::For))
            definition.dimensions.push_back({std::string(Loop::of(step).variable.name()), true});
    }
    return definition;
}

std::vector<Split> Stage::all_splits() const {
    std::vector<Split> splits = spent_splits;
    for (const ScheduledDefinition& each : definitions) add_splits(each, {}, splits);
    return splits;
}

std::vector<Stage> scheduled_stages(Compilation& compilation) {
    const Pipeline& pipeline = compilation.pipeline;
    std::vector<Stage> stages;
    for (const Term item : list_operands(Op::Block, pipeline.body)) {
        if (!item.is(Op::Define)) continue;
        const Define define = Define::of(item);
        if (define.is_update()) {
            // An update may read stages that were defined since.
            const auto own = std::ranges::find(stages, define.array, &Stage::array);
            std::rotate(own, own + 1, stages.end());
        } else {
            stages.emplace_back().array = define.array;
            stages.back().written_as = define.array;
        }
        std::vector<ScheduledDefinition>& definitions = stages.back().definitions;
        definitions.push_back(
            unscheduled(define, pipeline.location_of_definition(define.array, definitions.size())));
    }
    ErrorList errors;
    for (const Directive& directive : pipeline.schedule) {
        errors.attempt([&] {
            const auto stage = std::ranges::find(stages, directive.stage, &Stage::array);
            // The mistake in the `rfactor` that should have made it has been reported.
            if (stage == stages.end() && !pipeline.is_input(directive.stage)) return;
            if (stage == stages.end())
                throw Error(directive.where, fmt::format("'{}' is an input, which has no schedule",
                                                         directive.stage.name()));
            DirectiveReader reader(compilation, *stage, directive);
            reader.apply();
            if (reader.made) stages.insert(stage, std::move(*reader.made));
        });
    }
    errors.throw_if_any();
    require_distinct_loops(pipeline, stages);
    return stages;
}

}  // namespace pleat
