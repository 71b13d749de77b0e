import csv

import pytest

from hotloop.surveying.topics import space
from hotloop.surveying.topics.ranking import SHIPPED, rank_topics

TEXTS = {
    "weather, climate and ocean": """! Cloud microphysics: condensation of vapour, evaporation, rain, melting
        ! of snow and ice. Surface albedo, longwave and shortwave radiation, sensible and latent heat over
        ! land and sea. Humidity and wind at each latitude and longitude, with the Coriolis term.""",
    "lattice QCD": """// Wilson fermion action with a clover term. The Dirac operator acts on a spinor of even
        // or odd parity; gauge links, staples and the plaquette; quark propagator, meson, kappa.""",
    "bioinformatics": """/* Align reads to a reference genome: seed, extend with a gap penalty, and score each
        mismatch, insertion and deletion. FASTA input of DNA, nucleotide or amino acid sequences. */""",
}


@pytest.mark.parametrize("field", TEXTS)
def test_a_description_lands_in_its_field(tmp_path, field):
    (tmp_path / "a.f90").write_text(TEXTS[field])
    topics = rank_topics([tmp_path / "a.f90"])
    assert topics[0].field == field
    assert [topic.similarity for topic in topics] == sorted((t.similarity for t in topics), reverse=True)


def test_too_few_words_give_no_topic(tmp_path):
    (tmp_path / "a.c").write_text("int main(void) { return 0; } /* quark */")
    assert rank_topics([tmp_path / "a.c"]) == ()
    assert rank_topics([]) == ()


def test_the_shipped_weights_are_small_and_credit_every_source():
    with SHIPPED.with_name("sources.csv").open(newline="") as stream:
        sources = [(row["name"], row["field"]) for row in csv.DictReader(stream)]
    shipped = space.load(SHIPPED)
    assert sources == list(zip(shipped.names, shipped.fields, strict=True))
    assert len(sources) >= 40
    assert len(set(shipped.fields)) >= 8
    assert SHIPPED.stat().st_size < 400_000


def test_words_of_a_style_lose_to_words_of_a_field_and_survive_storage(tmp_path):
    def code(name, field, text):
        return space.KnownCode(name, field, dict.fromkeys(text.split(), 3))

    fortran, cxx = "subroutine intent allocate module", "template namespace const class"
    codes = [
        code("a", "sea", f"tide salt {fortran}"),
        code("b", "sea", f"tide salt {cxx}"),
        code("c", "sky", f"star halo {fortran}"),
        code("d", "sky", f"star halo {cxx}"),
    ]
    space.save(tmp_path / "space.npz", space.fit(codes))
    ranked = space.load(tmp_path / "space.npz").rank(code("e", "", f"star {fortran}").words)
    assert [topic.field for topic in ranked] == ["sky", "sky", "sea", "sea"]
    assert ranked[0].similarity == pytest.approx(0.5**0.5, abs=0.01)
