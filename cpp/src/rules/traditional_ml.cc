// ai.onnx.ml: preprocessing, linear models, support vector machines and trees.

#include "rules/traditional_ml.h"

#include "rules/common.h"

namespace onnx_light::core {
namespace {

// One of several attributes that hold the same list in different element types.
struct Form {
  std::string_view name;
  DType dtype;  // undefined for a tensor, which has its own
};

bool IsTensor(const Form& form) { return form.dtype == DType::kUndefined; }
DType TypeOf(OpContext& op, const Form& form) {
  return IsTensor(form) ? op.tensor(form.name).dtype() : form.dtype;
}
Dim LengthOf(OpContext& op, const Form& form) {
  return IsTensor(form) ? op.tensor(form.name).size() : op.list_size(form.name);
}

// Converters sometimes write the unused forms too, empty.
Form OnlyForm(OpContext& op, std::initializer_list<Form> forms) {
  SmallVector<Form> present;
  SmallVector<Form> filled;
  SmallVector<std::string_view> names;
  for (const Form& form : forms) {
    names.push_back(form.name);
    if (op.has(form.name)) present.push_back(form);
  }
  if (present.size() == 1) return present[0];
  for (const Form& form : present) {
    if (LengthOf(op, form) != 0) filled.push_back(form);
  }
  op.require(filled.size() == 1, "exactly one of the attributes ", names, " must be set");
  return filled[0];
}

void RequireType(OpContext& op, const Value& value, DType dtype, std::string_view what) {
  const bool is_open = value.kind() == ValueKind::kUnknown || (value.is_tensor() && !value.is_typed());
  if (is_open || dtype == DType::kUndefined || (value.is_tensor() && value.dtype() == dtype)) return;
  op.fail(what, " must be a tensor of ", dtype, ", not ", TypeName(value));
}

int64_t Count(OpContext& op, std::string_view name) {
  const int64_t count = op.integer(name, 1);
  op.require(count >= 0, name, " cannot be negative, but is ", count);
  return count;
}

// A vector is one sample.
Dim Rows(const Value& x) { return x.rank() == 1 ? 1 : x.dim(0); }

// The N of an input that is [N,C] or [C].
Dim Samples(OpContext& op) {
  const Value& x = op.input(0);
  op.require(!x.has_rank() || x.rank() == 1 || x.rank() == 2, "the input must have rank 1 or 2, not ",
             x.rank());
  return Rows(x);
}

// Preprocessing

void FloatLikeInput(OpContext& op) { op.output_like(0, op.input(0), DType::kFloat); }

void CategoryMapper(OpContext& op) {
  const Value& x = op.input(0);
  DType mapped = DType::kUndefined;
  if (x.is_typed()) {
    op.require(x.is_tensor() && (x.dtype() == DType::kString || x.dtype() == DType::kInt64),
               "the input must be a tensor of string or int64, not ", TypeName(x));
    mapped = x.dtype() == DType::kString ? DType::kInt64 : DType::kString;
  }
  op.output_like(0, x, mapped);
}

Form EncoderValues(OpContext& op) {
  return OnlyForm(op, {{"values_tensor", {}},
                       {"values_strings", DType::kString},
                       {"values_int64s", DType::kInt64},
                       {"values_floats", DType::kFloat}});
}

void LabelEncoder(OpContext& op) { op.output_like(0, op.input(0), TypeOf(op, EncoderValues(op))); }

void OneHotEncoder(OpContext& op) {
  Output y = op.output(0, DType::kFloat);
  const Dim categories =
      LengthOf(op, OnlyForm(op, {{"cats_int64s", DType::kInt64}, {"cats_strings", DType::kString}}));
  if (!op.input(0).has_rank()) return;
  Dims shape(op.input(0).shape());
  shape.push_back(categories);
  y.set_shape(shape);
}

void ArrayFeatureExtractor(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  RequireType(op, op.input(1), DType::kInt64, "the indices");
  if (!x.has_rank()) return;
  Dims shape(x.shape().drop_back(1));
  shape.push_back(op.input(1).size());
  y.set_shape(shape);
}

void FeatureVectorizer(OpContext& op) {
  Output y = op.output(0, DType::kFloat);
  const Ints widths = op.ints("inputdimensions");
  Dim rows = Dim::Unknown();
  Dim columns = 0;
  for (const int64_t width : widths) {
    op.require(width >= 0, "inputdimensions cannot be negative, but has ", width);
    columns = columns + width;
  }
  for (int64_t i = 0; i < op.input_count(); ++i) {
    rows = op.unify(rows, Rows(op.input(i)), "the numbers of samples");
    if (widths.empty()) columns = columns + op.input(i).dim(-1);
  }
  y.set_shape({rows, columns});
}

// Maps

void CastMap(OpContext& op) {
  const std::string_view to = op.text("cast_to", "TO_FLOAT");
  op.require(to == "TO_FLOAT" || to == "TO_INT64" || to == "TO_STRING",
             "cast_to must be TO_FLOAT, TO_INT64 or TO_STRING, not '", to, "'");
  Output y = op.output(0, to == "TO_FLOAT"   ? DType::kFloat
                          : to == "TO_INT64" ? DType::kInt64
                                             : DType::kString);
  y.set_shape({op.text("map_form", "DENSE") == "SPARSE" ? Count(op, "max_map") : op.new_count()});
}

constexpr Form kStringVocabulary{"string_vocabulary", DType::kString};
constexpr Form kIntegerVocabulary{"int64_vocabulary", DType::kInt64};

void Vectorize(OpContext& op, const Form& vocabulary) {
  op.output(0, op.input(0).element().dtype()).set_shape({LengthOf(op, vocabulary)});
}

void DictVectorizer(OpContext& op) { Vectorize(op, OnlyForm(op, {kStringVocabulary, kIntegerVocabulary})); }

void ZipMap(OpContext& op) {
  const Value& x = op.input(0);
  const Form labels =
      OnlyForm(op, {{"classlabels_strings", DType::kString}, {"classlabels_int64s", DType::kInt64}});
  RequireType(op, x, DType::kFloat, "the input");
  const Value row = Value::Map(labels.dtype, Value::Tensor(DType::kFloat, {}, op.arena()), op.arena());
  op.set_output(0, Value::Sequence(row, Rows(x), op.arena()));
}

// Models

struct Labels {
  DType dtype;
  int64_t count;
};

Labels ClassLabels(OpContext& op, std::string_view integer_form) {
  const int64_t strings = op.list_size("classlabels_strings");
  return strings > 0 ? Labels{DType::kString, strings} : Labels{DType::kInt64, op.list_size(integer_form)};
}

// A label for each sample, and `columns` scores; none means that the attributes do not tell.
void Classify(OpContext& op, DType label, Dim columns) {
  Output labels = op.output(0, label);
  Output scores = op.output(1, DType::kFloat);
  const Dim samples = Samples(op);
  labels.set_shape({samples});
  scores.set_shape({samples, columns == 0 ? Dim::Unknown() : columns});
}

void Regress(OpContext& op, DType dtype, int64_t targets) {
  Output y = op.output(0, dtype);
  y.set_shape({Samples(op), targets});
}

void LinearClassifier(OpContext& op) {
  const Labels labels = ClassLabels(op, "classlabels_ints");
  const int64_t intercepts = op.list_size("intercepts");
  const bool is_binary = intercepts == 1 && labels.count == 2;
  Classify(op, labels.dtype, intercepts == 0 || is_binary ? labels.count : intercepts);
}

// Without probabilities, support vectors give a score for each pair of classes.
void SVMClassifier(OpContext& op) {
  const Labels labels = ClassLabels(op, "classlabels_ints");
  const Ints vectors = op.ints("vectors_per_class");
  const bool has_vectors =
      std::any_of(vectors.begin(), vectors.end(), [](int64_t count) { return count > 0; });
  const bool is_pairwise = has_vectors && labels.count > 2 && op.list_size("prob_a") == 0;
  const Dim classes = labels.count;
  Classify(op, labels.dtype, is_pairwise ? FloorDiv(classes * (classes - 1), 2) : classes);
}

void TreeEnsembleClassifier(OpContext& op) {
  const Labels labels = ClassLabels(op, "classlabels_int64s");
  Classify(op, labels.dtype, labels.count);
}

void LinearRegressor(OpContext& op) { Regress(op, DType::kFloat, Count(op, "targets")); }
void SVMRegressor(OpContext& op) { Regress(op, DType::kFloat, 1); }
void TreeEnsembleRegressor(OpContext& op) { Regress(op, DType::kFloat, Count(op, "n_targets")); }
void TreeEnsemble(OpContext& op) {
  const bool by_weights = !op.input(0).is_typed() && op.has("leaf_weights");
  Regress(op, by_weights ? op.tensor("leaf_weights").dtype() : op.input(0).dtype(), Count(op, "n_targets"));
}

// What runtimes add

void CheckCategories(OpContext& op) {
  op.require(op.has("cats_int64s") && op.has("cats_strings") &&
                 op.list_size("cats_int64s") == op.list_size("cats_strings"),
             "cats_int64s and cats_strings must be given, and equally long");
}

// Where the standard gives a vector, onnxruntime gives one row.
void VectorAsRow(OpContext& op) {
  const Value y = op.result(0);
  if (y.rank() == 1) op.output(0, y.dtype()).set_shape({1, y.dim(0)});
}

// The keys choose the vocabulary, so the other one may be set too.
void DictVectorizerInModel(OpContext& op) {
  const Form& keyed = op.input(0).dtype() == DType::kString ? kStringVocabulary : kIntegerVocabulary;
  if (op.input(0).is_typed() && op.has(keyed.name)) {
    Vectorize(op, keyed);
  } else {
    DictVectorizer(op);
  }
  VectorAsRow(op);
}

void CheckSamples(OpContext& op) { Samples(op); }

// Beyond rank 2, onnxruntime has the features on axis 1 and onnx.reference on the last.
void CheckScaler(OpContext& op) {
  const Value& x = op.input(0);
  for (const char* name : {"offset", "scale"}) {
    if (!op.has(name)) continue;
    const int64_t length = op.list_size(name);
    op.require(length > 0, name, " cannot be empty");
    if (length == 1 || !x.has_rank() || x.rank() == 0) continue;
    op.require(
        !op.proves_unequal(x.dim(-1), length) || (x.rank() > 2 && !op.proves_unequal(x.dim(1), length)), name,
        " has ", length, " elements, but needs one, or one for each feature");
    if (x.rank() <= 2) op.unify(x.dim(-1), length, "the numbers of features and of offsets or scales");
  }
}

// Each target has a row of coefficients. onnxruntime ignores any that are left over, and odd intercepts.
void CheckLinearRegressor(OpContext& op) {
  const int64_t targets = Count(op, "targets");
  if (!op.has("coefficients") || !op.input(0).has_rank() || targets == 0) return;
  op.require_at_most(op.input(0).dim(-1), op.list_size("coefficients") / targets,
                     "a coefficient for each feature and target");
}

void CheckEncoderTable(OpContext& op) {
  const Form keys = OnlyForm(op, {{"keys_tensor", {}},
                                  {"keys_strings", DType::kString},
                                  {"keys_int64s", DType::kInt64},
                                  {"keys_floats", DType::kFloat}});
  RequireType(op, op.input(0), TypeOf(op, keys), "the input");
  op.unify(LengthOf(op, keys), LengthOf(op, EncoderValues(op)), "the numbers of keys and values");
  if (!op.has("default_tensor")) return;
  const Value fallback = op.tensor("default_tensor");
  RequireType(op, fallback, op.result(0).dtype(), "default_tensor");
  op.require(fallback.size() == 1, "default_tensor must hold one element, but is ", fallback);
}

void CheckTreeTables(OpContext& op) {
  op.require_rank(op.input(0), 2, "the input");
  const auto length_of = [&](std::string_view name) {
    const Value table = op.tensor(name);
    RequireType(op, table, op.input(0).dtype(), name);
    return table.size();
  };
  op.unify(length_of("nodes_splits"), op.list_size("nodes_truenodeids"), "the lengths of the nodes_* lists");
  op.unify(length_of("leaf_weights"), op.list_size("leaf_targetids"), "the lengths of the leaf_* lists");
}

template <Rule kDocumented, Rule kAddition>
void Then(OpContext& op) {
  kDocumented(op);
  kAddition(op);
}

// Each sample meets each coefficient, and each element of the support vectors.
void CountCoefficients(OpContext& op) {
  if (!op.counts_costs()) return;
  op.count_macs({Rows(op.input(0)), op.list_size("coefficients") + op.list_size("support_vectors")});
}

struct MlOperator {
  std::string_view op_type;
  int64_t since;
  Rule documented;
  Rule in_model = documented;
  Cost cost = Cost::kOutputs;
};

constexpr MlOperator kOperators[] = {
    {"ArrayFeatureExtractor", 1, ArrayFeatureExtractor, Then<ArrayFeatureExtractor, VectorAsRow>},
    {"Binarizer", 1, SameAsInput},
    {"CastMap", 1, CastMap, Then<CastMap, VectorAsRow>},
    {"CategoryMapper", 1, CategoryMapper, Then<CategoryMapper, CheckCategories>},
    {"DictVectorizer", 1, DictVectorizer, DictVectorizerInModel},
    {"FeatureVectorizer", 1, FeatureVectorizer},
    {"Imputer", 1, SameAsInput},
    {"LabelEncoder", 2, LabelEncoder, Then<LabelEncoder, CheckEncoderTable>},
    {"LinearClassifier", 1, LinearClassifier, Then<LinearClassifier, CountCoefficients>, Cost::kProducts},
    {"LinearRegressor", 1, LinearRegressor,
     Then<LinearRegressor, Then<CheckLinearRegressor, CountCoefficients>>, Cost::kProducts},
    {"Normalizer", 1, FloatLikeInput},
    {"OneHotEncoder", 1, OneHotEncoder},
    {"SVMClassifier", 1, SVMClassifier, Then<SVMClassifier, CountCoefficients>, Cost::kProducts},
    {"SVMRegressor", 1, SVMRegressor, Then<SVMRegressor, CountCoefficients>, Cost::kProducts},
    {"Scaler", 1, FloatLikeInput, Then<FloatLikeInput, CheckScaler>},
    {"TreeEnsemble", 5, TreeEnsemble, Then<TreeEnsemble, CheckTreeTables>},
    {"TreeEnsembleClassifier", 1, TreeEnsembleClassifier},
    {"TreeEnsembleRegressor", 1, TreeEnsembleRegressor},
    {"ZipMap", 1, ZipMap, Then<ZipMap, CheckSamples>},
};

}  // namespace

Rule DocumentedMlRule(std::string_view op_type) {
  for (const MlOperator& op : kOperators) {
    if (op.op_type == op_type) return op.documented;
  }
  return nullptr;
}

void RegisterTraditionalMlRules(Registry& registry) {
  auto ml = registry.domain(kMlDomain);
  for (const MlOperator& op : kOperators) ml.add(op.op_type, Since{op.since}, op.in_model, op.cost);
  ml.add("LabelEncoder", Since{1}, CategoryMapper);
}

}  // namespace onnx_light::core
