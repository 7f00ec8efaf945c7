#include "core/rules/rule.h"

#include <fmt/format.h>

#include <set>

#include "core/elaborate/array_rule.h"
#include "core/elaborate/statements.h"
#include "core/rules/well_formed.h"

namespace pleat {
namespace {

// A lemma's name has a definition under a name that no text can spell.
Symbol lemma_symbol(Context& context, std::string_view name) {
    return context.intern(fmt::format("lemma {}", name));
}

// So has a guard's, which tells it from an operator.
Symbol guard_symbol(Context& context, std::string_view name) {
    return context.intern(fmt::format("guard {}", name));
}

class FileReader {
public:
    FileReader(Context& context, const Tree& tree)
        : context_(context), tree_(tree), names_(context, tree, FreeNames::PatternVariables) {}

    RulesetOptions options(NodeId group) const {
        RulesetOptions options;
        for (const NodeId word : tree_.children(group)) {
            const std::string_view name = tree_.text(word);
            if (name == "top_down") {
                options.traversal = Traversal::TopDown;
            } else if (name == "uncollected") {
                options.collect = Collect::No;
            } else if (name != "bottom_up") {
                names_.fail(word, fmt::format("unknown option '{}'", name),
                            "the options are bottom_up, top_down and uncollected");
            }
        }
        return options;
    }

    Rule rule(NodeId node) {
        const std::vector<NodeId> parts = tree_.children(node);
        Rule rule = named(node);
        const bool is_statement = tree_.form(parts[2]) >= Form::Block;
        if (!is_statement && tree_.children(parts[1]).empty()) {
            names_.fail(parts[0], "this rule lists no types",
                        fmt::format("write, for example, rule {} for index:", rule.name));
        }
        for (const Elem type : types(parts[1]).members()) {
            names_.restart(type);
            if (!is_statement &&
                (is_about_arrays(names_, parts[2]) || is_about_arrays(names_, parts[3]))) {
                add_array_instances(rule, type, node);
                continue;
            }
            rule.instances.push_back(is_statement ? statement_instance(type, parts)
                                                  : instance(type, parts));
            check_well_formed(rule.instances.back(), tree_, node);
        }
        for (const NodeId use : tree_.children(parts[5]))
            rule.lemmas.emplace_back(tree_.text(tree_.children(use)[0]));
        return rule;
    }

    Rule lemma(NodeId node) {
        const std::vector<NodeId> parts = tree_.children(node);
        Rule lemma = named(node);
        lemma.is_lemma = true;
        if (!context_.definitions(lemma_symbol(context_, lemma.name)).empty()) {
            names_.fail(parts[0],
                        fmt::format("duplicate name: there is already a lemma '{}'", lemma.name));
        }
        const Term truth = context_.truth(true);
        for (const Definition& each : definitions(parts[1], parts[2], parts[3], std::nullopt)) {
            lemma.instances.push_back(
                {each.parameters.empty() ? Elem::Bool : each.parameters[0].elem(),
                 each.body,
                 truth,
                 truth,
                 {}});
            context_.define(lemma_symbol(context_, lemma.name), each);
        }
        return lemma;
    }

    void declare_operator(NodeId node) {
        const std::vector<NodeId> parts = tree_.children(node);
        const std::string_view name = tree_.text(parts[0]);
        require_callable(parts);
        const std::vector<Definition> typings = definitions(parts[1], parts[3], parts[4], parts[2]);
        const Symbol symbol = context_.intern(name);
        const std::span<const Definition> earlier = context_.definitions(symbol);
        if (earlier.empty()) {
            for (const Definition& each : typings) context_.define(symbol, each);
        } else if (!std::ranges::equal(earlier, typings)) {
            names_.fail(
                parts[0],
                fmt::format("duplicate name: the operator '{}' already has another definition",
                            name));
        }
    }

    void declare_guard(NodeId node) {
        const std::vector<NodeId> parts = tree_.children(node);
        const std::string_view name = tree_.text(parts[0]);
        require_callable(parts);
        if (!context_.definitions(context_.intern(name)).empty()) {
            names_.fail(
                parts[0],
                fmt::format("duplicate name: '{}' is already an operator or a guard", name));
        }
        for (const Definition& each : definitions(parts[1], parts[2], parts[3], std::nullopt)) {
            context_.define(context_.intern(name), each);
            context_.define(guard_symbol(context_, name), each);
        }
    }

private:
    void require_callable(const std::vector<NodeId>& parts) const {
        const std::string_view name = tree_.text(parts[0]);
        if (is_builtin_function(name) || name == "T")
            names_.fail(parts[0], fmt::format("'{}' is a built-in name", name));
        if (tree_.children(parts[1]).empty())
            names_.fail(parts[0], fmt::format("'{}' needs an operand", name));
    }

    // The call of a guard is typed and built as that of an operator, and marked afterwards.
    Term with_guards_marked(Term term) const {
        return transform(term, Op::Declared, [&](Term call) {
            return context_.definitions(guard_symbol(context_, call.name())).empty()
                       ? call
                       : context_.make(Op::Guard, Elem::Bool, {call});
        });
    }

    Rule named(NodeId node) const {
        const NodeId word = tree_.children(node)[0];
        if (static_cast<uint32_t>(node) - tree_[node].first > 4 * largest_rule) {
            names_.fail(word,
                        fmt::format("a rule has at most {} operators and operands", largest_rule));
        }
        return {std::string(tree_.text(word)), tree_.where(word), tree_.where(node), {}, {}, false};
    }

    ElemSet types(NodeId group) const {
        ElemSet all;
        for (const NodeId word : tree_.children(group)) {
            const std::optional<ElemSet> listed = class_named(tree_.text(word));
            if (!listed) {
                names_.fail(word, fmt::format("unknown type '{}'", tree_.text(word)),
                            "list index, bool, types such as u8 or f32, or the classes int, uint "
                            "and float");
            }
            all = all | *listed;
        }
        return all == ElemSet() ? ElemSet{Elem::Index} : all;
    }

    RuleInstance instance(Elem type, const std::vector<NodeId>& parts) {
        names_.infer(parts[2]);
        names_.infer(parts[3]);
        names_.require_same_type(parts[2], parts[3]);
        return with_conditions({type, {}, {}, {}, {}}, parts);
    }

    // The rule is also stated for arrays of rows, if it makes sense for those.
    void add_array_instances(Rule& rule, Elem type, NodeId node) {
        const std::vector<NodeId> parts = tree_.children(node);
        const std::vector<NodeId> guards = tree_.children(parts[4]);
        for (const NodeId use : tree_.children(parts[5]))
            names_.fail(use, "a rule about arrays cannot use a lemma");
        const auto add = [&](size_t extra_rank) {
            const auto [pattern, replacement, guard] = read_array_rule(
                names_, parts[2], parts[3],
                guards.empty() ? std::nullopt : std::optional(guards[0]), extra_rank);
            const RuleInstance instance{type,
                                        with_guards_marked(pattern),
                                        with_guards_marked(replacement),
                                        with_guards_marked(guard),
                                        {}};
            check_well_formed(instance, tree_, node);
            if (extra_rank == 0 ||
                std::ranges::count(rule.instances, pattern, &RuleInstance::pattern) == 0)
                rule.instances.push_back(instance);
        };
        ErrorList errors;
        const size_t before = rule.instances.size();
        errors.attempt([&] { add(0); });
        ErrorList().attempt([&] { add(1); });
        if (rule.instances.size() == before) errors.throw_if_any();
    }

    RuleInstance statement_instance(Elem type, const std::vector<NodeId>& parts) {
        StatementReader statements(names_);
        return with_conditions(
            {type, statements.statement(parts[2]), statements.statement(parts[3]), {}, {}}, parts);
    }

    // The guard and the lemmas may settle types too, so the two sides are built after them.
    RuleInstance with_conditions(RuleInstance instance, const std::vector<NodeId>& parts) {
        const std::vector<NodeId> guards = tree_.children(parts[4]);
        for (const NodeId guard : guards) {
            names_.infer(guard);
            names_.require_type(guard, Elem::Bool);
        }
        if (!instance.pattern) {
            instance.pattern = names_.build(parts[2]);
            instance.replacement = names_.build(parts[3]);
        }
        instance.guard = guards.empty() ? context_.truth(true) : names_.build(guards[0]);
        for (Term* each : {&instance.pattern, &instance.replacement, &instance.guard})
            *each = with_guards_marked(*each);
        for (const NodeId use : tree_.children(parts[5]))
            instance.lemmas.push_back(lemma_instance(use, instance.type));
        return instance;
    }

    Term lemma_instance(NodeId use, Elem type) {
        const std::vector<NodeId> call = tree_.children(use);
        const std::span<const Definition> typings =
            context_.definitions(lemma_symbol(context_, tree_.text(call[0])));
        if (typings.empty())
            names_.fail(call[0], fmt::format("unknown lemma '{}'", tree_.text(call[0])),
                        "a lemma is stated before it is used");
        if (call.size() != typings[0].parameters.size() + 1) {
            names_.fail(call[0],
                        fmt::format("this lemma takes {} arguments", typings[0].parameters.size()));
        }
        const auto* chosen = &typings[0];
        for (const Definition& each : typings) {
            if (std::ranges::count(each.parameters, type, &Term::elem) >
                std::ranges::count(chosen->parameters, type, &Term::elem))
                chosen = &each;
        }
        TermMap<Term> arguments;
        for (size_t i = 1; i < call.size(); i++) {
            arguments[chosen->parameters[i - 1]] =
                names_.expression(call[i], chosen->parameters[i - 1].type());
        }
        return substitute(chosen->body, arguments);
    }

    // An operator has a result type; a lemma or guard has none, and is a bool.
    std::vector<Definition> definitions(NodeId parameters, NodeId listed, NodeId body,
                                        std::optional<NodeId> result) {
        std::vector<Definition> typings;
        for (const Elem type : types(listed).members()) {
            names_.restart(type);
            for (const NodeId each : tree_.children(parameters)) names_.infer(each);
            names_.infer(body);
            names_.require_type(body, result ? names_.type_named_by(*result) : Elem::Bool);
            Definition definition;
            for (const NodeId each : tree_.children(parameters)) {
                const Term parameter = names_.build(each);
                if (std::ranges::count(definition.parameters, parameter) > 0)
                    names_.fail(each, "duplicate name of a parameter");
                definition.parameters.push_back(parameter);
            }
            definition.body = expand_declared(with_guards_marked(names_.build(body)));
            check_well_formed(definition, tree_, body);
            if (std::ranges::count(typings, definition) == 0) typings.push_back(definition);
        }
        return typings;
    }

    Context& context_;
    const Tree& tree_;
    Elaborator names_;
};

class BookReader {
public:
    explicit BookReader(Context& context) : context_(context) {}

    RuleBook read(const std::vector<SourcePtr>& files) {
        std::vector<Tree> trees;
        trees.reserve(files.size());
        for (const SourcePtr& file : files) trees.push_back(parse_rule_file(file, errors_));
        // Operators and guards come first, so that a rule may use one from any file.
        for (const Tree& tree : trees) read_operators(tree);
        for (const Tree& tree : trees) read_guards(tree);
        for (const Tree& tree : trees) read_rulesets(tree);
        errors_.throw_if_any();
        return std::move(book_);
    }

private:
    void read_operators(const Tree& tree) {
        FileReader reader(context_, tree);
        for (const NodeId root : tree.roots) {
            if (tree.form(root) != Form::OpDecl) continue;
            errors_.attempt([&] { reader.declare_operator(root); });
            book_.operators += fmt::format("{}\n", tree.text(root));
        }
    }

    void read_guards(const Tree& tree) {
        FileReader reader(context_, tree);
        for (const NodeId root : tree.roots) {
            if (tree.form(root) != Form::GuardDecl) continue;
            errors_.attempt([&] { reader.declare_guard(root); });
            book_.guards.emplace(tree.text(tree.children(root)[0]), tree.text(root));
        }
    }

    void read_rulesets(const Tree& tree) {
        FileReader reader(context_, tree);
        std::optional<size_t> current;
        for (const NodeId root : tree.roots) {
            errors_.attempt([&] {
                const Form form = tree.form(root);
                if (form == Form::Ruleset) current = open_ruleset(tree, root, reader);
                if (form != Form::Rule && form != Form::Lemma) return;
                const NodeId word = tree.children(root)[0];
                if (!current) {
                    current = ruleset_named("");
                    throw Error(tree.where(word), "this is in no ruleset",
                                "start the file with a line such as: ruleset simplify");
                }
                const auto [first, is_new] = declared_.try_emplace(
                    {*current, std::string(tree.text(word))}, tree.where(word));
                if (!is_new) {
                    throw Error(tree.where(word),
                                fmt::format("duplicate name '{}' in this ruleset", tree.text(word)),
                                "it is first used at " + to_string(first->second));
                }
                book_.rulesets[*current].rules.push_back(form == Form::Rule ? reader.rule(root)
                                                                            : reader.lemma(root));
            });
        }
    }

    size_t ruleset_named(std::string_view name) {
        const auto found = std::ranges::find(book_.rulesets, name, &RulesetText::name);
        if (found != book_.rulesets.end()) return found - book_.rulesets.begin();
        book_.rulesets.push_back({std::string(name), {}, {}});
        return book_.rulesets.size() - 1;
    }

    size_t open_ruleset(const Tree& tree, NodeId node, const FileReader& reader) {
        const std::vector<NodeId> parts = tree.children(node);
        const size_t number = ruleset_named(tree.text(parts[0]));
        if (tree.children(parts[1]).empty()) return number;
        errors_.attempt([&] {
            const RulesetOptions options = reader.options(parts[1]);
            if (!has_options_.insert(number).second && book_.rulesets[number].options != options) {
                throw Error(tree.where(parts[0]), "this ruleset was given other options before");
            }
            book_.rulesets[number].options = options;
            book_.rulesets[number].options_at = tree.where(parts[1]);
        });
        return number;
    }

    Context& context_;
    RuleBook book_;
    ErrorList errors_;
    std::map<std::pair<size_t, std::string>, Location> declared_;
    std::set<size_t> has_options_;
};

}  // namespace

RuleBook read_rules(Context& context, const std::vector<SourcePtr>& files) {
    return BookReader(context).read(files);
}

std::vector<SourcePtr> read_rule_files(const std::vector<std::string>& paths) {
    namespace fs = std::filesystem;
    std::vector<SourcePtr> files;
    std::set<fs::path> seen;
    for (const std::string& path : paths) {
        std::set<fs::path> found;
        std::error_code failure;
        if (!fs::is_directory(path, failure)) found.insert(path);
        for (const auto& entry : fs::recursive_directory_iterator(
                 path, fs::directory_options::skip_permission_denied, failure)) {
            if (entry.path().extension() == ".rules") found.insert(entry.path());
        }
        if (found.empty()) throw Error(fmt::format("there are no .rules files in {}", path));
        for (const fs::path& each : found) {
            if (seen.insert(fs::absolute(each).lexically_normal()).second)
                files.push_back(read_source(each));
        }
    }
    return files;
}

}  // namespace pleat
