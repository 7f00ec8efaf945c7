// Reads the dialects of some files, and then their rulesets.
#include <fmt/format.h>

#include "core/dialect/built_in.h"
#include "core/dialect/declarations.h"
#include "core/dialect/rule_reader.h"

namespace pleat {
namespace {

bool is_declaration(Form form) {
    return form != Form::Dialect && form != Form::DialectRuleset && form != Form::Rule &&
           form != Form::Lemma;
}

class BookReader {
public:
    explicit BookReader(Context& context) : context_(context) {}

    DialectBook read(const std::vector<SourcePtr>& files) {
        std::vector<Tree> trees;
        trees.reserve(files.size());
        ErrorList reported_later;
        for (const SourcePtr& file : files) trees.push_back(parse_rule_file(file, reported_later));
        read_built_in(trees);
        book_.native = pleat::read_rules(context_, files);
        // A file may use what any other declares.
        for (const Tree& tree : trees) read_declarations(tree, Form::Dialect);
        for (const Tree& tree : trees) read_declarations(tree, Form::DialectRuleset);
        errors_.throw_if_any();
        for (const Tree& tree : trees) read_rules(tree);
        errors_.throw_if_any();
        return std::move(book_);
    }

private:
    Dialect* known(std::string_view name) {
        const auto found = std::ranges::find(book_.dialects, name, &Dialect::name);
        return found == book_.dialects.end() ? nullptr : found->get();
    }

    Dialect* declared(std::string_view name) {
        if (known(name) == nullptr)
            book_.dialects.push_back(std::make_unique<Dialect>(Dialect{std::string(name)}));
        return known(name);
    }

    Dialect* used(const DialectScope& scope, NodeId word) {
        if (Dialect* dialect = known(scope.tree.text(word))) return dialect;
        scope.fail(word, fmt::format("unknown dialect '{}'", scope.tree.text(word)),
                   "give the file that declares it too; only llvm is built in");
    }

    // Those that a ruleset is in, and that no file declares.
    void read_built_in(const std::vector<Tree>& trees) {
        std::map<std::string_view, bool> is_declared;
        for (const Tree& tree : trees) {
            for (const NodeId root : tree.dialect_roots) {
                const Form form = tree.form(root);
                if (form == Form::Dialect || form == Form::DialectRuleset)
                    is_declared[tree.text(tree.children(root).back())] |= form == Form::Dialect;
            }
        }
        for (const auto& [name, has_text] : is_declared) {
            const SourcePtr source = has_text ? nullptr : built_in_dialect(name);
            if (!source) continue;
            read_declarations(parse_rule_file(source, errors_), Form::Dialect);
            known(name)->is_built_in = true;
        }
    }

    // Those under one kind of heading.
    void read_declarations(const Tree& tree, Form wanted) {
        DialectScope scope{context_, tree};
        std::optional<Form> heading;
        for (const NodeId root : tree.dialect_roots) {
            errors_.attempt([&] {
                const Form form = tree.form(root);
                if (form == Form::Dialect || form == Form::DialectRuleset) {
                    heading = form;
                    scope.dialect = nullptr;
                    const NodeId word = tree.children(root).back();
                    if (form != wanted) return;
                    scope.dialect =
                        form == Form::Dialect ? declared(tree.text(word)) : used(scope, word);
                } else if (!heading && wanted == Form::Dialect) {
                    scope.fail(root, "this is in no dialect",
                               "put a line such as 'dialect mine' above");
                } else if (scope.dialect != nullptr && is_declaration(form)) {
                    read_declaration(scope, root);
                }
            });
        }
    }

    void read_rules(const Tree& tree) {
        DialectScope scope{context_, tree};
        constexpr size_t none = SIZE_MAX;
        size_t current = none;
        for (const NodeId root : tree.dialect_roots) {
            errors_.attempt([&] {
                const Form form = tree.form(root);
                const NodeId word = tree.children(root).front();
                if (form == Form::Dialect) current = none;
                if (form == Form::DialectRuleset) {
                    scope.dialect = known(tree.text(tree.children(root).back()));
                    current = open_ruleset(scope, word);
                }
                if (form == Form::Lemma) scope.fail(word, "a dialect has no lemmas");
                if (form != Form::Rule) return;
                if (current == none) {
                    scope.fail(word, "this is in no ruleset",
                               "put a line such as 'ruleset peepholes in mine' above");
                }
                const auto [first, is_new] = rule_names_.try_emplace(
                    {current, std::string(tree.text(word))}, tree.where(word));
                if (!is_new) {
                    scope.fail(word,
                               fmt::format("duplicate name '{}' in this ruleset", tree.text(word)),
                               "it is first used at " + to_string(first->second));
                }
                book_.rulesets[current].rules.push_back(read_dialect_rule(scope, root));
            });
        }
    }

    size_t open_ruleset(const DialectScope& scope, NodeId word) {
        const std::string_view name = scope.tree.text(word);
        const size_t number =
            std::ranges::find(book_.rulesets, name, &DialectRuleset::name) - book_.rulesets.begin();
        if (number == book_.rulesets.size())
            book_.rulesets.push_back({std::string(name), scope.tree.where(word), scope.dialect});
        const DialectRuleset& ruleset = book_.rulesets[number];
        if (ruleset.dialect != scope.dialect) {
            errors_.add({scope.tree.where(word),
                         fmt::format("this ruleset is in the dialect {}", ruleset.dialect->name),
                         "it is first opened at " + to_string(ruleset.where)});
        }
        return number;
    }

    Context& context_;
    DialectBook book_;
    ErrorList errors_;
    std::map<std::pair<size_t, std::string>, Location> rule_names_;
};

}  // namespace

DialectBook read_with_dialects(Context& context, const std::vector<SourcePtr>& files) {
    return BookReader(context).read(files);
}

}  // namespace pleat
