"""The two ends of each recorded conversation, each played by a real stack. record_protocols.py starts them."""

import asyncio
import sys
import time
import uuid

from tests.recording import made_up

HL7_PORT, DICOM_PORT, COAP_PORT = 6661, 11112, 15683
_FOR_EVER = 3600


def hl7_server(own: str, peer: str) -> None:
    from hl7.mllp import start_hl7_server

    async def acknowledge(reader, writer):
        for _ in range(made_up.MESSAGES):
            writer.writemessage((await reader.readmessage()).create_ack())
            await writer.drain()

    async def serve():
        await (await start_hl7_server(acknowledge, "0.0.0.0", HL7_PORT)).serve_forever()

    asyncio.run(serve())


def hl7_client(own: str, peer: str) -> None:
    import hl7
    from hl7.client import MLLPClient

    with MLLPClient(peer, HL7_PORT) as client:
        for number in range(made_up.MESSAGES):
            message = hl7.parse("MSH|^~\\&|\rPID|1\rOBR|1\rOBX|1\rOBX|2\rOBX|3\rNTE|1")
            fields = {
                "MSH.F3.R1.C1": made_up.APPLICATION,
                "MSH.F3.R1.C2": made_up.EUI_64,
                "MSH.F3.R1.C3": "EUI-64",
                "MSH.F5": made_up.ENGINE,
                "MSH.F7": f"2026010509000{number}",
                "MSH.F9.R1.C1": "ORU",
                "MSH.F9.R1.C2": "R01",
                "MSH.F10": str(number),
                "MSH.F11": "P",
                "MSH.F12": "2.6",
                "PID.F3": made_up.RECORD_NUMBER,
                "PID.F5.R1.C1": made_up.FAMILY_NAME,
                "PID.F5.R1.C2": made_up.GIVEN_NAME,
                "PID.F7": made_up.BIRTH_DATE,
                "PID.F18": made_up.RECORD_NUMBER,
                "OBX1.F3": "147842",
                "OBX1.F5": made_up.HEART_RATE,
                "OBX1.F18": made_up.SERIAL_NUMBER,
                "OBX2.F3": "531970",
                "OBX2.F5": made_up.MAKER,
                "OBX3.F3": "531969",
                "OBX3.F5": made_up.MODEL,
                "NTE.F3": f"{made_up.FAMILY_NAME} " * 200 * (number == 2),
            }
            for place, value in fields.items():
                message[place] = value
            client.send_message(message)


def _image():
    from pydicom import Dataset, dataset, uid

    image, reference = Dataset(), Dataset()
    image.file_meta = dataset.FileMetaDataset()
    image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    image.SOPClassUID, image.SOPInstanceUID = uid.CTImageStorage, f"{made_up.STUDY}.1"
    image.Manufacturer, image.ManufacturerModelName = made_up.MAKER, made_up.MODEL
    reference.Manufacturer = image.StudyDescription = made_up.BED
    reference.is_undefined_length_sequence_item = True
    image.ReferencedStudySequence = [reference]
    image["ReferencedStudySequence"].is_undefined_length = True
    image.PatientName, image.PatientID = f"{made_up.FAMILY_NAME}^{made_up.GIVEN_NAME}", made_up.RECORD_NUMBER
    image.PatientBirthDate, image.StudyInstanceUID = made_up.BIRTH_DATE, made_up.STUDY
    image.DeviceSerialNumber = made_up.SERIAL_NUMBER
    image.add_new("PixelData", "OW", bytes(18_000))
    return image


def dicom_server(own: str, peer: str) -> None:
    from pynetdicom import AE, evt, sop_class

    def find(event):
        event.identifier.PatientName, event.identifier.StudyInstanceUID = made_up.FAMILY_NAME, made_up.STUDY
        yield 0xFF00, event.identifier

    def get(event):
        yield 1
        yield 0xFF00, _image()

    archive = AE(made_up.ARCHIVE_TITLE)
    archive.require_called_aet = True
    archive.add_supported_context(sop_class.CTImageStorage, scu_role=True, scp_role=True)
    archive.add_supported_context(sop_class.StudyRootQueryRetrieveInformationModelFind)
    archive.add_supported_context(sop_class.StudyRootQueryRetrieveInformationModelGet)
    handlers = [(evt.EVT_C_STORE, lambda _: 0), (evt.EVT_C_FIND, find), (evt.EVT_C_GET, get)]
    archive.start_server(("0.0.0.0", DICOM_PORT), evt_handlers=handlers)


def dicom_client(own: str, peer: str) -> None:
    """A mistyped title, an image in each of two syntaxes, and then a viewer that lists studies and opens one."""
    from pydicom import Dataset, uid
    from pynetdicom import AE, build_role, evt, pdu_primitives, sop_class

    for syntax, title in (
        (uid.ExplicitVRLittleEndian, "ARCHIV"),
        (uid.ExplicitVRLittleEndian, made_up.ARCHIVE_TITLE),
        (uid.ImplicitVRLittleEndian, made_up.ARCHIVE_TITLE),
    ):
        modality = AE(made_up.MODALITY_TITLE)
        modality.add_requested_context(sop_class.CTImageStorage, syntax)
        association = modality.associate(peer, DICOM_PORT, ae_title=title)
        if association.is_established:
            assert association.send_c_store(_image()).Status == 0
            association.release()
    viewer, identity, keys = AE(made_up.VIEWER_TITLE), pdu_primitives.UserIdentityNegotiation(), Dataset()
    identity.user_identity_type = 2
    identity.primary_field, identity.secondary_field = made_up.USER.encode(), made_up.PASSWORD.encode()
    find = sop_class.StudyRootQueryRetrieveInformationModelFind
    get = sop_class.StudyRootQueryRetrieveInformationModelGet
    for context in (find, get, sop_class.CTImageStorage):
        viewer.add_requested_context(context)
    association = viewer.associate(
        peer,
        DICOM_PORT,
        ae_title=made_up.ARCHIVE_TITLE,
        ext_neg=[identity, build_role(sop_class.CTImageStorage, scp_role=True)],
        evt_handlers=[(evt.EVT_C_STORE, lambda _: 0)],
    )
    keys.QueryRetrieveLevel, keys.StudyInstanceUID = "STUDY", ""
    for keys.PatientName in ("*", f"{made_up.FAMILY_NAME}*"):
        assert len(list(association.send_c_find(keys, find))) == 2
    keys.StudyInstanceUID = made_up.STUDY
    assert list(association.send_c_get(keys, get))[-1][0].NumberOfCompletedSuboperations == 1
    association.release()


_MDIB = f"""<m:GetMdibResponse MdibVersion="1" SequenceId="urn:uuid:{made_up.ENDPOINT}"
  xmlns:m="http://standards.ieee.org/downloads/11073/11073-10207-2017/message"
  xmlns:p="http://standards.ieee.org/downloads/11073/11073-10207-2017/participant">
<m:Mdib MdibVersion="1" SequenceId="urn:uuid:{made_up.ENDPOINT}"><p:MdDescription><p:Mds Handle="mds">
<p:Type Code="69965"/><p:SystemContext Handle="context"><p:PatientContext Handle="patient"/>
<p:LocationContext Handle="location"/></p:SystemContext></p:Mds></p:MdDescription></m:Mdib></m:GetMdibResponse>"""


def sdc_server(own: str, peer: str) -> None:
    from sdc11073.location import SdcLocation
    from sdc11073.mdib import ProviderMdib
    from sdc11073.provider import SdcProvider
    from sdc11073.wsdiscovery import WSDiscovery
    from sdc11073.xml_types.dpws_types import ThisDeviceType, ThisModelType

    mdib, discovery = ProviderMdib.from_string(_MDIB.encode()), WSDiscovery(own)
    with mdib.context_state_transaction() as transaction:
        patient = transaction.mk_context_state("patient", set_associated=True).CoreData
        patient.Familyname, patient.Givenname = made_up.FAMILY_NAME, made_up.GIVEN_NAME
    model = ThisModelType(manufacturer=made_up.MAKER, model_name=made_up.MODEL)
    device = ThisDeviceType(friendly_name=made_up.BED, serial_number=made_up.SERIAL_NUMBER)
    discovery.start()
    provider = SdcProvider(discovery, model, device, mdib, uuid.UUID(made_up.ENDPOINT))
    provider.set_used_compression()
    provider.start_all(start_rtsample_loop=False)
    provider.set_location(SdcLocation(fac="test", poc="ward", bed=made_up.BED))
    time.sleep(_FOR_EVER)


def sdc_client(own: str, peer: str) -> None:
    from sdc11073.consumer.consumerimpl import SdcConsumer
    from sdc11073.wsdiscovery import WSDiscovery

    with WSDiscovery(own) as discovery:
        while not (services := discovery.search_sdc_services(timeout=3)):
            pass
    consumer = SdcConsumer.from_wsd_service(services[0], ssl_context_container=None)
    consumer.start_all()
    consumer.client("Context").get_context_states()
    consumer.stop_all()


def coap_server(own: str, peer: str) -> None:
    import aiocoap.resource

    class Sink(aiocoap.resource.Resource):
        async def render_put(self, request):
            return aiocoap.Message(code=aiocoap.CHANGED)

    async def serve():
        site = aiocoap.resource.Site()
        site.add_resource([made_up.RECORD_NUMBER, "heart_rate"], Sink())
        await aiocoap.Context.create_server_context(site, bind=(own, COAP_PORT), transports=["udp6"])
        await asyncio.sleep(_FOR_EVER)

    asyncio.run(serve())


def coap_client(own: str, peer: str) -> None:
    import aiocoap

    async def put():
        context = await aiocoap.Context.create_client_context(transports=["udp6"])
        uri = f"coap://{peer}:{COAP_PORT}/{made_up.RECORD_NUMBER}/heart_rate"
        await context.request(
            aiocoap.Message(code=aiocoap.PUT, uri=uri, payload=made_up.HEART_RATE.encode())
        ).response

    time.sleep(5)
    asyncio.run(put())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
