//! Data sets and runs in a bucket, on a real S3 server on loopback.

use std::process::Command;

use clutch_picture::{Picture, Size, encode_grey_png};
use clutch_tests::{Desk, Running, desk_to_train_on, ends_with, free_endpoint, repository, say_skipped};

const KEY: &str = "the-farmer-s-key";
const SECRET: &str = "the-farmer-s-secret";

/// MinIO with the bucket `farm`, and a desk to reach it from.
struct Farm {
    server: Option<Running>,
    host: String,
    desk: Desk,
}

impl Farm {
    fn new(keys: &str) -> Option<Self> {
        if Command::new("minio").arg("--version").output().is_err() {
            say_skipped("MinIO's server on the PATH");
            return None;
        }
        let mut farm = Self { server: None, host: free_endpoint().replace("tcp/", ""), desk: desk_to_train_on(keys) };
        farm.desk.write(
            "home/.aws/credentials",
            format!("[default]\naws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}"),
        );
        farm.start();
        farm.client("put set");
        Some(farm)
    }

    fn start(&mut self) {
        let mut minio = Command::new("minio");
        minio.args(["server", "--address", &self.host]).arg(self.desk.path("disk")).env("HOME", self.desk.path("home"));
        minio.envs([
            ("MINIO_ROOT_USER", KEY),
            ("MINIO_ROOT_PASSWORD", SECRET),
            ("MINIO_UPDATE", "off"),
            ("MINIO_BROWSER", "off"),
        ]);
        self.server.insert(Running::start(&mut minio)).line_with("API:");
    }

    /// No variable of this machine's may lead a test elsewhere.
    fn reaching(&self, mut command: Command) -> Command {
        for (name, _) in
            std::env::vars().filter(|(name, _)| name.starts_with("AWS_") || name.to_lowercase().ends_with("_proxy"))
        {
            command.env_remove(name);
        }
        let url = format!("http://{}", self.host);
        command
            .env("HOME", self.desk.path("home"))
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .env("AWS_DEFAULT_REGION", "us-east-1");
        command.envs(["AWS_ENDPOINT_URL", "S3_ENDPOINT", "AWS_METADATA_ENDPOINT"].map(|name| (name, &url)));
        command
    }

    fn clutch(&self, words: &str) -> Command {
        self.reaching(self.desk.clutch(words))
    }

    fn client(&self, words: &str) {
        ends_with(0, self.reaching(self.desk.python(&repository("tests/s3_client.py"))).args(words.split(' ')));
    }

    fn cached(&self, kind: &str) -> Vec<std::path::PathBuf> {
        self.desk
            .path("cache/clutch/buckets")
            .join(kind)
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect()
    }
}

#[test]
fn a_set_of_1200_objects_is_fetched_once_resumed_in_mid_file_and_kept_within_the_cache_s_limit() {
    let Some(farm) = Farm::new("") else { return };
    let (desk, size) = (&farm.desk, Size::new(32, 32));
    let mask: Vec<u8> =
        (0..size.area()).map(|at| u8::from((8..20).contains(&(at / 32)) && (8..24).contains(&(at % 32)))).collect();
    for number in 0..600 {
        desk.write(
            format!("many/images/{number} é#.png"),
            Picture::from_fn(size, |x, y| [(x * number) as u8, (y * number / 7) as u8, 9]).to_png(),
        );
        desk.write(format!("many/masks/{number} é#.png"), encode_grey_png(&mask, size));
    }
    desk.write("many/padding.bin", vec![7; 3 << 20]);
    farm.client("put many");
    let check =
        |status, words: &str| ends_with(status, &mut farm.clutch(&format!("dataset check --json s3://farm/{words}")));
    assert!(check(1, "many --cache 2M").log.contains("raise --cache"));
    let first = check(0, "many");
    assert!(first.json()[0]["instances"]["egg"] == 600 && first.log.contains("fetching 1201 of the 1201"), "{first:?}");
    assert!(!check(0, "many/").log.contains("fetching"));

    // As if the power had failed in the middle of each file. The mark shows that a part is not fetched again.
    let copy = farm.cached("sets").remove(0);
    std::fs::remove_file(copy.join("files/padding.bin")).unwrap();
    for stamp in copy.join("stamps").read_dir().unwrap() {
        std::fs::write(copy.join("parts").join(stamp.unwrap().file_name()), "mark").unwrap();
    }
    desk.write("many/classes.txt", "stone");
    farm.client("put many");
    let second = check(0, "many");
    assert!(
        second.json()[0]["instances"]["stone"] == 600 && second.log.contains("fetching 2 of the 1202"),
        "{second:?}"
    );
    let padding = std::fs::read(copy.join("files/padding.bin")).unwrap();
    assert!(padding.len() == 3 << 20 && padding.starts_with(b"mark\x07"));
    check(0, "set --cache 3M");
    assert!(farm.cached("sets").len() == 1 && !copy.exists());
}

#[test]
fn a_run_outlasts_the_server_and_its_own_machine_and_shares_its_folder_with_none() {
    let Some(mut farm) = Farm::new("steps = 100000\ncheckpoint_every = 4\njudge_every = 100000") else { return };
    let train = "train s3://farm/set --recipe recipe.toml --out s3://farm/run --device cpu --threads 1";
    farm.desk.write("run/notes.txt", "mine");
    farm.client("put run");
    let first = Running::start(&mut farm.clutch(train));
    first.line_with("step 8 (");
    let elsewhere = |farm: &Farm, words: &str| {
        let mut command = farm.clutch(words);
        command.env("XDG_CACHE_HOME", farm.desk.path("another machine"));
        command
    };
    assert!(ends_with(1, &mut elsewhere(&farm, train)).log.contains("another run ("));

    farm.server = None;
    first.line_with("the run goes on, and keeps trying");
    first.line_with("images/s");
    farm.start();
    first.line_with("is reached again");
    // Uploads follow each other without a pause, so the kill falls in one.
    first.line_with("images/s");
    drop(first);
    let second = ends_with(0, &mut elsewhere(&farm, &format!("{train} --steps 1")));
    assert!(second.log.contains("resuming at step") && second.out == "s3://farm/run/model.onnx\n", "{second:?}");

    farm.client("get run");
    assert_eq!(farm.desk.read("got/run/notes.txt"), b"mine");
    ends_with(0, &mut farm.desk.clutch("eval set --model got/run/model.onnx"));
    assert!(ends_with(0, &mut farm.clutch("eval --watch s3://farm/run")).out.contains(": score 0."));
    let events =
        ends_with(0, farm.reaching(farm.desk.python(&repository("tests/read_events.py"))).arg("s3://farm/run"))
            .json()
            .remove(0);
    assert!(
        events["events"]["train/loss"][0][0] == 4 && events["events"]["held_out/overlays"][0].is_array(),
        "{events}"
    );
}

#[test]
fn others_files_are_left_alone_and_credentials_stay_out_of_the_log() {
    let Some(farm) = Farm::new("steps = 1") else { return };
    farm.desk.write("kept/model.onnx", "somebody's");
    farm.client("put kept");
    let refusal = |command: &mut Command, cause: &str| {
        let log = ends_with(1, command).log;
        assert!(log.contains(cause) && !log.contains("the-farmer") && !log.contains("step 1"), "{log}");
    };
    let train = |out: &str| farm.clutch(&format!("train set --recipe recipe.toml --out s3://{out}"));
    refusal(&mut train("farm/kept"), "s3://farm/kept/model.onnx was not written by this run");
    refusal(&mut train("barn/run"), "check the bucket's name");
    let wrong = [
        ("AWS_ACCESS_KEY_ID", KEY),
        ("AWS_SECRET_ACCESS_KEY", "the-farmer-s-old-secret"),
        ("AWS_SESSION_TOKEN", "the-farmer-s-token"),
    ];
    refusal(train("farm/run").envs(wrong), "and the credentials");
    refusal(train("farm/run").env("AWS_PROFILE", "other"), "the profile \"other\" has no");
    // Only when it is asked for does it look for the machine's identity, whose service is here the same server.
    refusal(train("farm/run").env("HOME", farm.desk.path("")), "no credentials were found");
    let asked = ends_with(1, train("farm/run --machine-identity").env("HOME", farm.desk.path(""))).log;
    assert!(!asked.contains("no credentials were found"), "{asked}");
    farm.client("get kept");
    assert!(farm.desk.read("got/kept/model.onnx") == b"somebody's" && !farm.desk.path("got/kept/lease.json").exists());
}
