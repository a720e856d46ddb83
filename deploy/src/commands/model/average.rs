//! `clutch model average`: one model from several that grew from the same weights.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clutch_dataset::{Dataset, Renaming, Scorecard};
use clutch_network::{AnyModel, Graph, Model, Op};
use clutch_store::{Access, Address, Bucket, LocalSet};

use crate::commands::eval;
use crate::options::Options;
use crate::output;

/// Layers that began with other random weights are near 0 in this cosine, and layers with an ancestor stay near 1.
const LEAST_LIKENESS: f32 = 0.3;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Models, or runs' folders. A population's stands for its best and all of its members
    #[arg(value_name = "MODEL", required = true)]
    models: Vec<PathBuf>,
    /// Labelled photos to compare them on, which none was trained on
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Take one of the labels' classes as another, as `background`, or as something to `ignore`
    #[arg(long = "class", value_name = "FROM=TO")]
    classes: Vec<Renaming>,
    /// The new model. It is written only if it scores better than each of them
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    access: Access,
}

/// From the best model on, each further one joins the average if that raises the score.
pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let mut models = Vec::<(String, Model)>::new();
    for (name, model) in arguments
        .models
        .iter()
        .map(|path| models_at(path, &arguments.access))
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
    {
        if let Some((first, like)) = models.first() {
            ensure!(
                are_kin(like, &model),
                "{first} and {name} share no ancestor, or differ in their classes; average runs with the same --start model"
            );
        }
        if models.iter().all(|(_, known)| known.graph() != model.graph()) {
            models.push((name, model));
        }
    }
    ensure!(models.len() > 1, "there is only one model among these; name another, or a population's folder");
    let copy = LocalSet::open(&arguments.data, &arguments.access, |news| tracing::info!("{news}"))?;
    let dataset = Dataset::open(copy.path())?.renamed(&arguments.classes);
    let score = |name: &str, model: &Model| {
        let (card, failures) = eval::score(&dataset, &mut options.engine.detector(&AnyModel::Own(model.clone()))?)?;
        ensure!(failures == 0, "{failures} of the photos could not be read; mend or remove them");
        let score = overall(&card, dataset.classes.len());
        tracing::info!("{score:.4}  {}", output::printable(name));
        Ok(score)
    };
    let mut ranking = models
        .iter()
        .map(|(name, model)| Ok((score(name, model)?, name.as_str(), model)))
        .collect::<Result<Vec<_>>>()?;
    ranking.sort_by(|a, b| b.0.total_cmp(&a.0));

    let (mut best, mut chosen) = (ranking[0].0, vec![(ranking[0].1, ranking[0].2)]);
    for &(_, name, model) in &ranking[1..] {
        let tried = [&chosen[..], &[(name, model)]].concat();
        let score = score(&names(&tried), &mean(&tried)?)?;
        if score > best {
            (best, chosen) = (score, tried);
        }
    }
    ensure!(chosen.len() > 1, "no average scores better than {}, so nothing was written; use that one", chosen[0].0);
    output::file(&arguments.out, &mean(&chosen)?.to_onnx())?;
    tracing::info!("the average of {} scores {best:.4}, and the best alone {:.4}", chosen.len(), ranking[0].0);
    output::line(arguments.out.display())
}

fn models_at(path: &Path, access: &Access) -> Result<Vec<(String, Model)>> {
    let is_file = path.is_file() || path.extension().is_some_and(|ending| ending == "onnx");
    let (folder, first) = match path.parent().zip(path.file_name()).filter(|_| is_file) {
        Some((folder, name)) => (folder, PathBuf::from(name)),
        None => (path, "model.onnx".into()),
    };
    let bucket = Address::of(folder)?.map(|address| Bucket::open(address, access)).transpose()?;
    let read = |name: PathBuf| -> Result<Option<(String, Model)>> {
        let (path, shown) = (folder.join(&name), folder.join(&name).display().to_string());
        let model = match &bucket {
            Some(bucket) => {
                bucket.read_if_new(&name.to_string_lossy(), &mut None)?.map(|bytes| Model::from_onnx(&bytes, &shown))
            }
            None => path.exists().then(|| Model::read(&path)),
        };
        Ok(model.transpose()?.map(|model| (shown, model)))
    };
    let first = read(first)?.with_context(|| {
        format!("{} is neither a model nor a run's folder with one; check the path", path.display())
    })?;
    let members = (0..)
        .take_while(|_| !is_file)
        .map_while(|member: usize| read(format!("members/{member}.onnx").into()).transpose());
    [Ok(first)].into_iter().chain(members).collect()
}

/// The weights themselves tell. Two runs from the same ResNet have the same `start`, and yet unrelated decoders.
fn are_kin(a: &Model, b: &Model) -> bool {
    let outline = |model: &Model| {
        let nodes = model.graph().nodes.iter().map(|node| (node.name.clone(), node.inputs.clone())).collect::<Vec<_>>();
        (nodes, model.metadata().classes.iter().map(|class| class.name.clone()).collect::<Vec<_>>())
    };
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let are_alike =
        |a: &[f32], b: &[f32]| a.len() == b.len() && dot(a, b) >= LEAST_LIKENESS * (dot(a, a) * dot(b, b)).sqrt();
    outline(a) == outline(b)
        && a.graph().convs().zip(b.graph().convs()).all(|((_, a), (_, b))| are_alike(&a.weights, &b.weights))
}

fn names(models: &[(&str, &Model)]) -> String {
    models.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" + ")
}

/// With the first one's thresholds.
fn mean(models: &[(&str, &Model)]) -> Result<Model> {
    let (Graph { mut nodes }, mut metadata) = (models[0].1.graph().clone(), models[0].1.metadata().clone());
    for (count, (_, model)) in (2u16..).zip(&models[1..]) {
        let blend = |(mean, value): (&mut f32, &f32)| *mean += (value - *mean) / f32::from(count);
        for (node, other) in nodes.iter_mut().zip(&model.graph().nodes) {
            blend((&mut node.scale, &other.scale));
            let (Op::Conv(conv), Op::Conv(other)) = (&mut node.op, &other.op) else { continue };
            conv.weights.iter_mut().zip(&other.weights).chain(conv.bias.iter_mut().zip(&other.bias)).for_each(blend);
            // No mean weight is larger than the mean of the largest, so the mean scale clips none.
            conv.weight_scales.iter_mut().zip(&other.weight_scales).for_each(blend);
        }
    }
    metadata.provenance.retain(|key, _| !["held_out", "recipe", "step"].contains(&key.as_str()));
    metadata.provenance.insert("average_of".into(), names(models));
    Ok(Model::new(Graph { nodes }, metadata)?)
}

/// As in training: the mean of F1 and IoU, over the classes that the photos have.
fn overall(card: &Scorecard, classes: usize) -> f64 {
    let present = (0..classes).map(|class| card.overall(class)).filter(|figures| figures.objects > 0);
    let scores: Vec<f64> = present.map(|figures| figures.f1.midpoint(figures.iou)).collect();
    scores.iter().sum::<f64>() / scores.len().max(1) as f64
}
